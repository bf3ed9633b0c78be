import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blueprint, readIn } from '../deploy/support.ts';
import { billet } from '../support/billet.ts';
import { newHome } from '../support/home.ts';
import { listening } from './support.ts';

test('BILLET_URL deploys through another controller, uploads the files, and records who asked', async () => {
  const home = newHome({
    'site/index.html': 'uploaded',
    'site/motto': 'kept',
    ...blueprint(
      {
        web: {
          resources: [
            { file: 'index.html', source: '{{ inputs.site }}/index.html' },
            { file: 'motto', content: '{{ inputs.motto }}' },
          ],
        },
      },
      { inputs: { site: {}, motto: {} } },
    ),
  });
  const api = await listening(home);
  const remote = (...args) => api.remote(api.operator, ...args);
  expect(await remote('deploy', 'app.yaml', '--input', 'site=site', '--input', 'motto=@site/motto')).toMatchObject({
    code: 0,
  });
  expect(readIn(await home.unit('web/0'), 'index.html')).toBe('uploaded');
  // As in a fresh checkout, what the remembered inputs came from is gone.
  rmSync(join(home.directory, 'site'), { recursive: true });
  expect(JSON.parse((await remote('plan', 'app.yaml', '--json')).stdout)).toMatchObject({
    changes: [],
    warnings: [expect.stringContaining('the copy that the controller has')],
  });
  expect(await remote('exec', 'web/0', '--', 'cat', 'motto')).toMatchObject({ code: 0, stdout: 'kept' });
  await home.ok('scale', 'web', '2');
  const asked = (await home.json('operations')).map(({ kind, by }) => [kind, by]);
  expect(asked).toEqual([
    ['scale', expect.stringMatching(/^.+@.+$/)],
    ['exec', 'ci'],
    ['deploy', 'ci'],
  ]);

  expect((await remote('ssh', 'web/0')).stderr).toContain("only on the controller's own host");
  expect((await remote('controller', 'stop')).stderr).toContain('unset BILLET_URL');
  expect((await api.remote('billet_wrong', 'list')).stderr).toContain('needs a valid token');
  expect(await remote('destroy', 'app', '--yes')).toMatchObject({ code: 0 });
});

test.each([
  [{ BILLET_URL: 'http://billet.invalid:8443', BILLET_TOKEN: 'billet_x' }, 'in the clear'],
  [{ BILLET_URL: 'billet.invalid', BILLET_TOKEN: 'billet_x' }, 'write it as https://HOST:PORT'],
  [{ BILLET_URL: 'https://billet.invalid' }, 'set BILLET_TOKEN too'],
])('%o is refused before anything is sent', async (env, why) => {
  expect(await billet(['list'], { env })).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
});

async function serve(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

test('a remote controller is reached through https_proxy, which does not see the token', async () => {
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url, headers }, socket) => {
    tunnels.push([url, headers.authorization]);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  const env = { BILLET_URL: 'https://billet.invalid:7070', BILLET_TOKEN: 'billet_x', https_proxy: await serve(proxy) };
  const { stderr } = await billet(['list'], { env });
  expect(tunnels).toEqual([['billet.invalid:7070', undefined]]);
  expect(stderr).toContain('cannot reach the controller at https://billet.invalid:7070: the proxy answered 403');
});

test('a controller that drops a request is told from one that cannot be reached', async () => {
  const server = createServer(({ socket }) => socket.destroy());
  const env = { BILLET_URL: `http://${await serve(server)}`, BILLET_TOKEN: 'billet_x' };
  expect((await billet(['list'], { env })).stderr).toContain('went away before it answered');
  await once(server.close(), 'close');
  expect((await billet(['list'], { env })).stderr).toContain('cannot reach the controller');
});

test('a request cannot make the controller read a path of its choosing', async () => {
  const home = newHome({ 'private/recipe.yaml': 'env: { A: private-text }', 'private/location.yaml': 'type: local' });
  const api = await listening(home);
  const directory = join(home.directory, 'private');
  const file = join(directory, 'recipe.yaml');
  const application = (web) => ({ text: JSON.stringify({ name: 'app', applications: { web } }) });
  for (const body of [
    application({ resources: [{ file: 'a', template: file }] }),
    application({ resources: [{ file: 'a', source: file }] }),
    application({ resources: [{ file: 'a', source: `/built-in/../${file}` }] }),
    application({ resources: [{ file: 'a', template: '/built-in/../package.json' }] }),
    application({ recipe: directory }),
    application({ manifest: file }),
    { ...application({}), location: join(directory, 'location.yaml') },
    { text: `applications: { web: { charm: ubuntu, options: { a: "include-file://${file}" } } }` },
  ]) {
    const { status, text } = await api.ask('POST /v1/blueprints/read', body);
    expect(status, JSON.stringify(body)).toBe(400);
    expect(text).toMatch(/pasted text has no files beside it|cannot find|there is no/);
  }

  const { blueprint: read } = (await api.ask('POST /v1/blueprints/read', application({}))).json;
  const hosts = [{ address: '127.0.0.1', port: 1 }];
  const constraints = `cores=1 image-id=${file}`;
  const plan = (part) => api.ask('POST /v1/deployments/app/plan', { blueprint: { ...read, ...part } });
  for (const part of [
    { location: { type: 'ssh', hosts, identity: file } },
    { location: { type: 'ssh', hosts, identity: 'http://../private' } },
    { location: { type: 'ssh', hosts: [{ ...hosts[0], identity: 'relative' }] } },
    { location: { type: 'ssh', hosts, runtime: { source: '~/private', sha256: '0'.repeat(64) } } },
    { location: { type: 'lxd', socket: file } },
    { location: { type: 'openstack', 'container-image': file } },
    { machines: { 0: { constraints } } },
    { applications: { web: { ...read.applications.web, constraints } } },
  ]) {
    const { status, text } = await plan(part);
    expect([status, text], JSON.stringify(part)).toEqual([403, expect.stringContaining('cannot name a path')]);
  }

  // One that was chosen on the controller's own host may stay.
  home.write(blueprint({ web: { units: 0, constraints } }));
  await home.ok('deploy', 'app.yaml');
  expect((await plan({ machines: { 0: { constraints } } })).status).toBe(200);
  expect((await plan({ machines: { 0: { constraints: `${constraints}2` } } })).status).toBe(403);
});
