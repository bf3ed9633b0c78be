import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { httpRequest } from '../../src/system/http.ts';
import { scratch } from '../support/billet.ts';

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

test("through a proxy's tunnel, the server's certificate is checked and the client's is presented", async () => {
  const directory = scratch();
  const flags =
    'req -x509 -nodes -newkey ed25519 -subj /CN=me -addext subjectAltName=DNS:a.invalid -keyout key -out cert';
  execFileSync('openssl', flags.split(' '), { cwd: directory, stdio: 'ignore' });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(directory, name)));
  const tls = { key, cert, ca: cert };

  const greet = ({ socket }, response) => response.end(`hello ${socket.getPeerCertificate().subject.CN}`);
  const port = await listen(createTlsServer({ ...tls, requestCert: true }, greet));
  const proxy = createServer().on('connect', (_request, client) => {
    const server = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client.on('error', () => server.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(server).pipe(client);
  });
  const proxyVariables = { https_proxy: `127.0.0.1:${await listen(proxy)}` };

  const get = async (url, options) => text(await httpRequest(new URL(url), { proxyVariables, ...options }));
  expect(await get('https://a.invalid', { tls })).toBe('hello me');
  await expect(get('https://a.invalid', {})).rejects.toMatchObject({ code: 'DEPTH_ZERO_SELF_SIGNED_CERT' });
  await expect(get('https://b.invalid', { tls })).rejects.toMatchObject({ code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
});
