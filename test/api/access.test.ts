import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blueprint } from '../deploy/support.ts';
import { newHome } from '../support/home.ts';
import { ask, followEvents, listening, open, routesOf } from './support.ts';

const SECRET = 'correct-horse-battery';

/** It shows its secret wherever it can: in its log, its arguments and an action's output. */
const LEAKY = blueprint(
  {
    web: {
      env: { PASSWORD: '{{ inputs.password }}' },
      service: {
        start: `echo "using $PASSWORD"; exec sh -c 'while :; do sleep 600; done' "$PASSWORD"`,
      },
      actions: { tell: { run: 'echo "it is $PASSWORD"' } },
    },
  },
  { inputs: { password: { secret: true } } },
);

function filesUnder(directory) {
  return readdirSync(directory, { recursive: true })
    .map((name) => join(directory, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
}

test('no route but health and the page answers without a token', async () => {
  const home = newHome();
  expect((await home.json('controller', 'start')).url).toBeUndefined();
  const api = await listening(home);
  expect(api.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  const routes = routesOf((await api.ask('GET /v1/openapi.json')).json, {}).map(({ at }) => at);
  expect(routes.length).toBeGreaterThan(30);

  for (const token of [undefined, 'billet_wrong']) {
    const answered = [];
    for (const at of [...routes, 'GET /v1/other', 'GET /build.json', 'GET /', 'GET /console.js', 'GET /console.css'])
      if ((await ask(api.url, at, { token })).status !== 401) answered.push(at);
    expect(answered).toEqual(['GET /v1/health', 'GET /', 'GET /console.js', 'GET /console.css']);
  }
  expect(await ask(api.url, 'GET /v1/health')).toMatchObject({ status: 200, json: {} });
  expect((await ask(api.url, 'GET /')).headers['content-security-policy']).toContain("default-src 'none'");

  const stored = filesUnder(home.path).filter((path) => readFileSync(path, 'latin1').includes(api.operator));
  expect(stored).toEqual([]);
});

test('a viewer can change nothing and see no secret', async () => {
  const home = newHome(LEAKY);
  await home.ok('deploy', 'app.yaml', '--input', `password=${SECRET}`);
  const { operation } = await home.json('run', 'web/0', 'tell');
  const api = await listening(home);
  const state = () => Promise.all([home.status(), home.operations(), home.json('token', 'list')]);
  const before = await state();

  const values = { name: 'app', application: 'web', number: '0', secret: 'password', id: operation, token: 'ci' };
  const allowed = {};
  for (const { at } of routesOf((await api.ask('GET /v1/openapi.json')).json, values)) {
    if (at === 'GET /v1/events' || at === 'POST /v1/session') continue;
    const { status, text } = await api.ask(at, undefined, api.viewer);
    expect([200, 403], at).toContain(status);
    if (status === 200) allowed[at] = text;
  }
  expect(Object.keys(allowed).filter((at) => !at.startsWith('GET'))).toEqual([
    'POST /v1/console',
    'DELETE /v1/session',
  ]);
  expect(await state()).toEqual(before);

  expect(JSON.stringify(allowed)).not.toContain(SECRET);
  expect(allowed['GET /v1/deployments/app/logs']).toContain('using ');
  expect(allowed['GET /v1/deployments/app/units/web/0']).toContain('sleep 600; done ');
  expect(allowed[`GET /v1/operations/${operation}`]).toContain('it is ');
  expect((await api.ask('GET /v1/deployments/app/secrets/password')).json).toEqual({ value: SECRET });

  const refused = await api.remote(api.viewer, 'destroy', 'app', '--yes');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('"watcher" is a viewer') });
});

test("the console's link works once, and its cookie only from the console's own page", async () => {
  const home = newHome();
  const link = new URL((await home.json('console')).url);
  const url = link.origin;
  const body = { code: link.hash.slice('#code='.length) };
  expect((await ask(url, 'GET /v1/deployments', { token: body.code })).status).toBe(401);

  const answers = await Promise.all([1, 2, 3].map(() => ask(url, 'POST /v1/session', { body })));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 401, 401]);
  const [cookie, ...flags] = answers.find(({ status }) => status === 200).headers['set-cookie'][0].split('; ');
  expect(flags).toEqual(expect.arrayContaining(['HttpOnly', 'SameSite=Strict']));

  const statusOf = async (at, headers) =>
    (await ask(url, at, { headers: { cookie, ...headers }, body: at.startsWith('POST') ? { hashes: [] } : undefined }))
      .status;
  expect(await statusOf('GET /v1/deployments')).toBe(200);
  expect(await statusOf('POST /v1/blobs/missing', { origin: url })).toBe(200);
  expect(await statusOf('POST /v1/blobs/missing')).toBe(403);
  expect(await statusOf('POST /v1/blobs/missing', { origin: 'http://127.0.0.1:1' })).toBe(403);
  expect(await statusOf('GET /v1/deployments', { origin: 'http://example.com' })).toBe(403);
  expect(await statusOf('GET /v1/deployments', { host: `example.com:${link.port}` })).toBe(403);
  expect(await statusOf('GET /', { host: '127.0.0.1.example.com' })).toBe(403);
  expect(await statusOf('POST /v1/console', { origin: url })).toBe(403);

  await home.ok('controller', 'stop');
  await home.ok('controller', 'start');
  expect(await statusOf('GET /v1/session')).toBe(200);
  expect(await statusOf('DELETE /v1/session', { origin: url })).toBe(200);
  expect(await statusOf('GET /v1/session')).toBe(401);
});

test('a revoked token loses its open streams and its console sessions', async () => {
  const home = newHome();
  const api = await listening(home);
  const stream = await followEvents(api);
  const { code } = (await api.ask('POST /v1/console', {}, api.viewer)).json;
  const session = await ask(api.url, 'POST /v1/session', { body: { code } });
  expect(session.json).toEqual({ name: 'watcher', role: 'viewer' });
  expect((await home.run('token', 'create', 'watcher')).stderr).toContain('there is a token "watcher" already');

  await home.ok('token', 'revoke', 'watcher');
  expect((await api.ask('GET /v1/deployments', undefined, api.viewer)).status).toBe(401);
  const headers = { cookie: session.headers['set-cookie'][0].split(';')[0] };
  expect((await ask(api.url, 'GET /v1/deployments', { headers })).status).toBe(401);
  await expect.poll(() => stream.ended).toBe(true);
  expect(await home.json('token', 'list')).toMatchObject([{ name: 'ci', role: 'operator' }]);
  expect((await home.run('token', 'revoke', 'watcher')).stderr).toContain('there is no token "watcher"');
});

test('a body that is too large, or is not what the route takes, is refused', async () => {
  const api = await listening(newHome());
  const declared = await open(api.url, 'POST /v1/tokens', {
    token: api.operator,
    headers: { 'content-length': 2 << 20 },
  });
  expect(declared.statusCode).toBe(413);
  const chunked = { headers: { 'transfer-encoding': 'chunked' }, body: 'x'.repeat(2000) };
  expect((await ask(api.url, 'POST /v1/session', chunked)).status).toBe(413);
  expect((await api.ask('POST /v1/tokens', '{')).text).toContain('not JSON');
  expect((await api.ask('POST /v1/tokens', { name: 'a b', role: 'viewer' })).status).toBe(400);
  expect((await api.ask('POST /v1/deployments/app/deploy', { blueprint: { name: 'app' } })).status).toBe(400);
});

test('TCP needs TLS beyond loopback, keeps its last good settings, and can be turned off', async () => {
  const home = newHome();
  const api = await listening(home);
  const taken = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void taken.close());
  const refusal = async (listen) => (await home.run('controller', 'start', '--listen', listen)).stderr;
  expect(await refusal('0.0.0.0:8443')).toContain('add --tls-cert and --tls-key');
  expect(await refusal('http://a')).toContain('write PORT, HOST:PORT or off');
  expect(await refusal(`${taken.address().port}`)).toContain('another program has that port');
  expect((await api.ask('GET /v1/deployments')).status).toBe(200);
  expect((await api.ask('DELETE /v1/controller/listener')).status).toBe(403);

  await home.ok('controller', 'start', '--listen', 'off');
  expect((await api.remote(api.operator, 'list')).stderr).toContain(`cannot reach the controller at ${api.url}`);
  await home.ok('controller', 'stop');
  expect((await home.json('controller', 'start')).url).toBeUndefined();
});
