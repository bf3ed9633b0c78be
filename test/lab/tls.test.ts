import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { billet } from '../support/billet.ts';
import { newHome } from '../support/home.ts';

test('with a certificate the controller serves any address, to clients that trust it and use its name', async () => {
  const home = newHome({ 'app.yaml': 'applications: { idle: {} }' });
  for (const name of ['own', 'other']) {
    const flags = `req -x509 -nodes -newkey ed25519 -subj /CN=billet -addext subjectAltName=IP:127.0.0.9,DNS:billet.invalid -keyout ${name}.key -out ${name}.pem`;
    execFileSync('openssl', flags.split(' '), { cwd: home.directory, stdio: 'ignore' });
  }
  const listen = (key) => ['controller', 'start', '--listen', '0.0.0.0:0', '--tls-cert', 'own.pem', '--tls-key', key];
  expect((await home.run(...listen('other.key'))).stderr).toContain('the key does not belong to the certificate');
  const { url } = await home.json(...listen('own.key'));
  expect(url).toMatch(/^https:\/\/127\.0\.0\.9:\d+$/);

  const { token } = await home.json('token', 'create', 'ci', '--role', 'operator');
  const trust = { NODE_EXTRA_CA_CERTS: join(home.directory, 'own.pem') };
  const remote = (env, ...args) =>
    billet(args, { cwd: home.directory, env: { BILLET_URL: url, BILLET_TOKEN: token, ...env } });
  expect((await remote({}, 'list')).stderr).toContain('set NODE_EXTRA_CA_CERTS');
  expect(await remote(trust, 'deploy', 'app.yaml')).toMatchObject({ code: 0 });
  expect((await remote(trust, 'console', '--no-open')).stdout).toContain(`${url}/#code=`);
  const misnamed = { BILLET_URL: url.replace('0.9', '0.1'), NODE_TLS_REJECT_UNAUTHORIZED: '0' };
  expect((await remote(misnamed, 'list')).stderr).toContain('does not answer to that host name');

  // Only the proxy knows this name. It cuts the tunnel once the client has sent as many pieces as `cutAfter` says.
  let cutAfter = Number.POSITIVE_INFINITY;
  const proxy = createServer().on('connect', (_request, client) => {
    let pieces = 0;
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.on('data', () => ++pieces >= cutAfter && client.destroy());
    pipeline(client, connect(Number(new URL(url).port), '127.0.0.9'), client, () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const proxied = { ...trust, BILLET_URL: 'https://billet.invalid', https_proxy: `127.0.0.1:${proxy.address().port}` };
  expect((await remote(proxied, 'list')).stdout).toContain('app');
  // The first piece opens the TLS handshake, and the second ends it.
  cutAfter = 1;
  expect((await remote(proxied, 'list')).stderr).toContain('cannot reach the controller');
  cutAfter = 2;
  expect((await remote(proxied, 'list')).stderr).toContain('went away before it answered');
});
