import { copyFileSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blueprint, gate, pidsOf, server as web } from '../../deploy/support.ts';
import { billet } from '../../support/billet.ts';
import { attempt, httpText, kill, newHome, processesUnder } from '../../support/home.ts';
import { PASSWORD, postgres } from './server.ts';
import { eventsOf, joined, keyOf, logOf, SLOWLY } from './support.ts';

const server = postgres();
const SECRET = 'a-secret-input';
const inputs = { token: { secret: true } };
const FILES = {
  ...blueprint(
    { web: web({ env: { TOKEN: '{{ inputs.token }}' }, resources: [{ file: 'code', source: 'code' }] }) },
    { inputs },
  ),
  code: 'one',
};
const deploy = (home) => home.ok('deploy', 'app.yaml', '--input', `token=${SECRET}`);

test('any controller serves the API for a local deployment, which stays with its own', async () => {
  const database = await server.database();
  await server.sql('postgres', `alter database ${database.name} set log_statement = 'all'`);
  const a = await joined(database.url, FILES);
  const b = await joined(database.url, FILES, a);
  await deploy(a);
  const events = await eventsOf(b);
  const hasCrossed = async () => {
    await a.ok('exec', 'web/0', '--', 'true');
    return events.some(({ kind }) => kind === 'operation');
  };
  await expect.poll(hasCrossed, SLOWLY).toBe(true);

  b.write({ code: 'two' });
  await b.ok('deploy', 'app.yaml', '--input', `token=${SECRET}-2`);
  const unit = await b.unit('web/0');
  expect([unit.dir.startsWith(a.path), await httpText(unit, '/code')]).toEqual([true, 'two']);
  expect(await b.json('list')).toEqual([{ name: 'app', state: 'ready' }]);
  expect(await b.json('audit')).toEqual([]);
  expect((await b.ok('logs', 'web')).stdout).toContain('listening as web/0');
  expect((await b.ok('exec', 'web/0', '--', 'seq', '500000')).stdout.split('\n')).toHaveLength(500_001);
  expect((await b.ok('ssh', 'web/0', '--', 'pwd')).stdout).toBe(`${unit.dir}\n`);
  expect((await b.run('remove-unit', 'web/7', '--yes')).stderr).toMatch(/^error: .*web\/7/);
  expect((await b.run('status', 'other')).stderr).toContain('there is no deployment');
  await expect
    .poll(() => events.findLast(({ kind }) => kind === 'unit'))
    .toMatchObject({ deployment: 'app', unit: 'web/0', status: { state: 'ready', revision: 2 } });
  await expect
    .poll(async () => (await b.json('controller', 'status')).controllers, SLOWLY)
    .toContainEqual(expect.objectContaining({ name: a.name, deployments: ['app'] }));

  const { token } = await a.json('token', 'create', 'ci', '--role', 'operator');
  const { url } = await b.json('controller', 'start', '--listen', '127.0.0.1:0');
  const remote = await billet(['exec', 'web/0', '--', 'true'], { env: { BILLET_URL: url, BILLET_TOKEN: token } });
  expect([remote.code, (await a.json('operations'))[0].by]).toEqual([0, 'ci']);
  const odd = await fetch(`${url}/v1/deployments/%00`, { headers: { authorization: `Bearer ${token}` } });
  expect(odd.status).toBe(400);

  await a.ok('controller', 'stop');
  expect((await b.run('status', 'app')).stderr).toContain(`the host of controller ${a.name}, which is not running`);
  expect(await b.json('list')).toEqual([{ name: 'app', state: 'degraded' }]);
  expect(await b.json('audit')).toMatchObject([{ kind: 'unreachable', place: a.name }]);
  // The home remembers its database.
  expect((await billet(['controller', 'start'], { env: { BILLET_HOME: a.path } })).code).toBe(0);
  expect(await b.unit('web/0')).toEqual(unit);
  await b.ok('destroy', 'app', '--yes');

  const seen = [server.log(), await database.dump()].join();
  expect(seen).toContain('pg_notify');
  expect(seen).not.toContain(SECRET);
});

test('a move from SQLite restarts nothing, and a second controller needs the key', async () => {
  const database = await server.database();
  const home = newHome(FILES);
  const onPostgres = (...args) =>
    billet(args, { cwd: home.directory, env: { BILLET_HOME: home.path, BILLET_DATABASE_URL: database.url } });
  await deploy(home);
  const before = await home.units();
  expect((await onPostgres('status')).stderr).toMatch(/this home keeps app in SQLite; move there with/);
  await home.ok('controller', 'stop');
  for (const args of [
    ['backup', 'moved'],
    ['restore', 'moved', '--yes'],
  ])
    expect(await onPostgres('controller', ...args)).toMatchObject({ code: 0 });
  expect(await httpText(before['web/0'])).toBe('web/0');
  expect(existsSync(join(home.path, 'controller/billet.db'))).toBe(false);
  expect((await onPostgres('controller', 'restore', 'moved', '--yes')).stderr).toContain('it has tables');
  expect(await home.units()).toEqual(before);

  const second = newHome({}, { env: { BILLET_DATABASE_URL: database.url } });
  expect((await second.run('list')).stderr).toContain(`${keyOf(second)} is missing; copy controller/secrets.key`);
  second.write({ 'home/controller/secrets.key': JSON.stringify({ format: 1, state: { key: '00' } }) });
  expect((await second.run('list')).stderr).toContain('is not the key');
  copyFileSync(keyOf(home), keyOf(second));
  await second.ok('add-unit', 'web');
  expect(await httpText(await second.unit('web/1'), '/code')).toBe('one');
  expect(await second.json('secret', 'show', 'token')).toMatchObject({ value: SECRET });

  // And back again.
  const running = pidsOf(await second.units());
  await second.ok('controller', 'backup', 'back');
  await home.ok('controller', 'stop');
  const alone = newHome();
  await alone.ok('controller', 'restore', join(second.directory, 'back'));
  expect(pidsOf(await alone.units())).toEqual(running);
  await alone.ok('destroy', 'app', '--yes');
});

test('a database that goes and returns stops no service, and loses nothing', async () => {
  const database = await server.database();
  const home = await joined(database.url, {});
  const hooks = { install: `[ $BILLET_UNIT = web/0 ] || ${gate(home)}` };
  home.write(blueprint({ web: web({ hooks }) }));
  await home.ok('deploy', 'app.yaml');
  const first = await home.unit('web/0');
  const { operation } = await home.json('add-unit', 'web', '--detach');

  await server.stop();
  try {
    const refusal = {
      code: 1,
      stderr: expect.stringMatching(/^error: cannot (reach|use) PostgreSQL at [\d.:]+\/store\d+: /),
    };
    expect(await home.run('add-unit', 'web')).toMatchObject(refusal);
    home.write({ open: '' });
    await expect
      .poll(async () => (await home.ok('controller', 'status')).stdout, SLOWLY)
      .toContain('It cannot use its database');
    expect(await httpText(first)).toBe('web/0');
  } finally {
    await server.start();
  }
  await expect.poll(async () => (await home.json('operations', operation)).state, SLOWLY).toBe('done');
  expect(pidsOf(await home.units())).toEqual({ 'web/0': first.pid, 'web/1': expect.any(Number) });
  expect(await home.controllerPid()).toBe(home.pid);

  const traces = processesUnder(home.path).flatMap(({ pid, command }) => [
    command,
    attempt(() => readFileSync(`/proc/${pid}/environ`)),
  ]);
  expect([logOf(home), ...traces].join()).not.toContain('dummy');
  expect(statSync(join(home.path, 'controller/database.json')).mode & 0o077).toBe(0);
});

test('while the database is read-only, nothing is called ready, and readers of events are told to ask again', async () => {
  const database = await server.database();
  const home = await joined(database.url, blueprint({ web: web() }));
  await home.ok('deploy', 'app.yaml');
  const events = await eventsOf(home);
  const setReadOnly = (value) =>
    server.sql(
      'postgres',
      `alter database ${database.name} set default_transaction_read_only = ${value}`,
      `select pg_terminate_backend(pid) from pg_stat_activity where datname = '${database.name}'`,
    );
  await home.status();
  const before = events.length;
  await setReadOnly('on');
  try {
    await expect.poll(() => events.slice(before)).toContainEqual({ kind: 'reset' });
    for (const answer of await Promise.all([home.run('status'), home.run('list')]))
      expect(answer).toMatchObject({ code: 1, stderr: expect.stringContaining('read-only') });
  } finally {
    await setReadOnly('off');
  }
  await expect.poll(async () => (await home.run('list')).stdout, SLOWLY).toContain('ready');
});

test('a URL that cannot be used changes nothing, and its password is not shown', async () => {
  const [database, other] = [await server.database(), await server.database()];
  const home = await joined(database.url, {});
  const refusals = [
    [
      database.url.replace('word', 'typo'),
      'password authentication failed for user "billet"; check BILLET_DATABASE_URL',
    ],
    [`${database.url}0x`, 'does not exist'],
    [database.url.replace('15432', '15433'), 'ECONNREFUSED'],
    [database.url.replace(encodeURIComponent(PASSWORD), PASSWORD), '%2F'],
    [other.url, "it lacks this home's store"],
  ];
  for (const [url, why] of refusals) {
    const { code, stderr } = await billet(['list'], { env: { BILLET_HOME: home.path, BILLET_DATABASE_URL: url } });
    expect([code, stderr, stderr.includes('dummy')]).toEqual([1, expect.stringContaining(why), false]);
  }
  expect([await home.controllerPid(), await other.sql('\\dt')]).toEqual([home.pid, '']);

  await kill(home.pid);
  await database.sql("insert into kysely_migration values ('999', '')");
  const contents = async () => (await database.dump()).replace(/^\\(un)?restrict .*/gm, '');
  await expect
    .poll(() =>
      database.sql(
        "select count(*) from pg_stat_activity where application_name like 'billet %' and datname = current_database()",
      ),
    )
    .toBe('0');
  const before = await contents();
  expect((await home.run('list')).stderr).toContain('a newer billet wrote it (format 999)');
  expect(await contents()).toBe(before);
});

test('TLS checks the server, and nothing is kept that the controller would read otherwise', async () => {
  const database = await server.database();
  const { own, stranger } = await server.offerTls();
  const home = newHome();
  const list = (url, env) => billet(['list'], { env: { BILLET_HOME: home.path, BILLET_DATABASE_URL: url, ...env } });
  const trusting = (file) => `${database.url}?sslmode=verify-full&sslrootcert=${file}`;
  const refusals = [
    [trusting(stranger), {}, /certificate.*; check BILLET_DATABASE_URL/],
    [trusting(`${own}.gone`), {}, /no such file.*; check BILLET_DATABASE_URL/],
    [trusting('ca.pem'), {}, /whole path/],
    [database.url, { PGSSLMODE: 'require' }, /does not read PGSSLMODE/],
    [database.url.replace(/:dummy.*@/, '@'), { PGPASSWORD: PASSWORD }, /does not read PGPASSWORD/],
  ];
  for (const [url, env, why] of refusals) expect((await list(url, env)).stderr).toMatch(why);
  expect(await database.sql('\\dt')).toBe('');

  expect(await list(trusting(own))).toMatchObject({ code: 0 });
  const connections = 'pg_stat_ssl join pg_stat_activity using (pid) where datname = current_database()';
  expect(await database.sql(`select bool_and(ssl) from ${connections} and application_name like 'billet %'`)).toBe('t');
});

test('a new home that is given the name of a lost controller has its local deployments', async () => {
  const { url } = await server.database();
  const lost = await joined(url, blueprint({ idle: {} }));
  await lost.ok('deploy', 'app.yaml');
  const leaseHolder = await joined(url, {}, lost);
  await leaseHolder.ok('controller', 'stop');
  for (const { pid } of processesUnder(lost.path)) attempt(() => process.kill(pid, 'SIGKILL'));
  await expect.poll(() => processesUnder(lost.path)).toEqual([]);
  rmSync(lost.path, { recursive: true });

  const file = join(leaseHolder.path, 'controller/database.json');
  writeFileSync(file, readFileSync(file, 'utf8').replace(leaseHolder.name, lost.name));
  await leaseHolder.ok('destroy', 'app', '--yes', '--force');
  expect(await leaseHolder.json('list')).toEqual([]);
});
