// The PostgreSQL recipe's backup and restore.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SLOWLY } from '../supervise/daemons.ts';
import { processesIn } from '../supervise/support.ts';
import { scratch } from '../support/billet.ts';
import { newHome } from '../support/home.ts';

const OPTIONS = { database: `the "shop" é`, user: "o'brien", password: 'password' };

async function newDatabase(homeOptions = {}) {
  const blueprint = { applications: { db: { recipe: 'postgresql', options: OPTIONS } } };
  const home = newHome({ 'app.yaml': JSON.stringify(blueprint) }, homeOptions);
  await home.ok('deploy', 'app.yaml');
  const unit = await home.unit('db/0');
  const { PATH } = process.env;
  const asUser = {
    PATH,
    PGHOST: unit.address,
    PGDATABASE: OPTIONS.database,
    PGUSER: OPTIONS.user,
    PGPASSWORD: OPTIONS.password,
  };
  const asAdmin = { PATH, PGHOST: '/proc/self/cwd', PGDATABASE: OPTIONS.database, PGUSER: 'postgres' };
  const call = (env: NodeJS.ProcessEnv, program: string, ...args: string[]) =>
    execFileSync(program, args, { env, cwd: join(unit.dir, 'data'), encoding: 'utf8', stdio: 'pipe' }).trim();
  const admin = (...queries: string[]) =>
    call(asAdmin, 'psql', '-XAtq', '-vON_ERROR_STOP=1', ...queries.map((query) => `-c${query}`));
  return {
    home,
    unit,
    asUser,
    admin,
    sql: (query: string) => call(asUser, 'psql', '-XAtqc', query),
    tool: (program: string, ...args: string[]) => call(asAdmin, program, ...args),
    backup: async () => (await home.ok('run', 'db/0', 'backup')).stdout.trim(),
    restore: (dump: string, ...more: string[]) => home.run('run', 'db/0', 'restore', `from=${dump}`, ...more),
    /** The whole database as text, with its encoding, owner, grants and settings, and the names of all databases. */
    everything: () => [
      call(asAdmin, 'pg_dump', '--create').replace(/^\\(un)?restrict .*/gm, ''),
      admin('SELECT datname FROM pg_database ORDER BY 1'),
    ],
  };
}

const NAME = `"the ""shop"" é"`;

test("a restore gives exactly the dump's database, while clients stay connected and keep connecting", async () => {
  const db = await newDatabase();
  db.sql('CREATE TABLE orders (id serial PRIMARY KEY); INSERT INTO orders DEFAULT VALUES');
  db.admin(
    'CREATE ROLE reader; GRANT SELECT ON orders TO reader',
    `REVOKE ALL ON DATABASE ${NAME} FROM PUBLIC; GRANT CONNECT ON DATABASE ${NAME} TO reader`,
    `ALTER DATABASE ${NAME} SET work_mem = '7MB'; ALTER ROLE reader IN DATABASE ${NAME} SET work_mem = '8MB'`,
    `COMMENT ON DATABASE ${NAME} IS 'DATABASE ${NAME} of ours'`,
  );
  const before = db.everything();
  const dump = await db.backup();
  expect([statSync(dump).mode & 0o777, statSync(dirname(dump)).mode & 0o777]).toEqual([0o600, 0o700]);
  db.sql('CREATE TABLE items (o int REFERENCES orders); CREATE SCHEMA later; DELETE FROM orders');
  db.admin('CREATE EXTENSION hstore', `ALTER DATABASE ${NAME} SET lock_timeout = '1h'`);

  const pool = `while :; do psql -Xc 'BEGIN; LOCK orders IN SHARE MODE; SELECT pg_sleep(600)'; done`;
  const clients = spawn('sh', ['-c', `${pool} & ${pool}`], { env: db.asUser, stdio: 'ignore', detached: true });
  onTestFinished(() => void process.kill(-Number(clients.pid), 'SIGKILL'));
  await expect.poll(() => db.admin("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")).toBe('2');
  for (const _time of [1, 2]) {
    expect(await db.restore(dump)).toMatchObject({ code: 0 });
    expect(db.everything()).toEqual(before);
  }
  expect(db.sql("CREATE TABLE more (); SELECT nextval('orders_id_seq')")).toBe('2');
});

test('a dump of another database is restored only when it is named, and keeps its encoding', async () => {
  const db = await newDatabase();
  db.admin("CREATE DATABASE other TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'");
  const dump = join(db.unit.dir, 'other.dump');
  db.tool('pg_dump', '-Fc', '-f', dump, 'other');
  expect(await db.restore(dump)).toMatchObject({ code: 1, stderr: expect.stringContaining('add database="other"') });
  expect(db.sql('SHOW server_encoding')).toBe('UTF8');
  expect(await db.restore(dump, 'database=other')).toMatchObject({ code: 0 });
  expect(db.sql('CREATE TABLE mine (); SHOW server_encoding')).toBe('LATIN1');
});

test('a bad dump, a failure halfway or a kill changes nothing', async () => {
  const db = await newDatabase();
  // Loading the row waits for as long as the role `slow` exists.
  db.sql(`CREATE FUNCTION waits() RETURNS bool LANGUAGE sql
      AS $$ SELECT pg_sleep(600) FROM pg_roles WHERE rolname = 'slow'; SELECT true $$;
    CREATE TABLE orders (id text CHECK (waits())); INSERT INTO orders SELECT md5(n::text) FROM generate_series(1, 500) n`);
  const good = await db.backup();
  db.admin('CREATE ROLE gone; GRANT SELECT ON orders TO gone');
  const namesMissingRole = await db.backup();
  db.admin('DROP OWNED BY gone; DROP ROLE gone; DELETE FROM orders');
  const before = db.everything();

  const bad = { truncated: readFileSync(good).subarray(0, -200), empty: '', text: 'DROP TABLE orders;' };
  for (const [name, content] of Object.entries(bad)) writeFileSync(join(db.unit.dir, name), content);
  for (const dump of [...Object.keys(bad), 'missing', namesMissingRole]) {
    expect(await db.restore(dump)).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot restore') });
    expect(db.everything()).toEqual(before);
  }

  db.admin('CREATE ROLE slow');
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    const restoring = db.restore(good);
    await expect
      .poll(() => db.admin("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), SLOWLY)
      .toBe('1');
    expect((await db.restore(good)).stderr).toContain('another restore is running');
    signalAll(db.unit.dir, /^\/bin\/bash\0\.\/restore|pg_restore/, signal);
    expect((await restoring).code).toBe(1);
    expect(db.everything()[0]).toEqual(before[0]);
    if (signal === 'SIGTERM') expect(db.everything()).toEqual(before);
  }
  db.admin('DROP ROLE slow');
  expect(await db.restore(good)).toMatchObject({ code: 0 });
  expect([db.sql('SELECT count(*) FROM orders'), db.everything()[1]]).toEqual(['500', before[1]]);
});

function signalAll(dir: string, command: RegExp, signal: string): void {
  for (const { pid } of processesIn(dir)) {
    try {
      if (command.test(readFileSync(`/proc/${pid}/cmdline`, 'utf8'))) process.kill(pid, signal);
    } catch {
      // It has ended by itself.
    }
  }
}

test('a backup that is cut short leaves no dump', async () => {
  const db = await newDatabase();
  db.sql('CREATE TABLE orders ()');
  const holder = spawn('psql', ['-XAtq'], { env: db.asUser });
  onTestFinished(() => void holder.kill());
  holder.stdin.write('BEGIN; LOCK orders; SELECT 1;\n');
  await once(holder.stdout, 'data');
  const left = () => readdirSync(join(db.unit.dir, 'backups'));
  for (const [signal, expected] of [
    ['SIGTERM', []],
    ['SIGKILL', [expect.stringMatching(/\.part$/)]],
  ] as const) {
    const running = db.home.run('run', 'db/0', 'backup');
    await expect.poll(left, SLOWLY).toHaveLength(1);
    signalAll(db.unit.dir, /pg_dump/, signal);
    expect([(await running).code, left()]).toEqual([1, expected]);
  }
});

test('a restore that the disk has no room for changes nothing, and the server stays up', async () => {
  const disk = scratch();
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=600m,mode=755', 'tmpfs', disk]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', disk]));
  const db = await newDatabase({ path: `../${disk.split('/').at(-1)}/home` });
  db.sql("CREATE UNLOGGED TABLE big AS SELECT repeat('x', 1000) FROM generate_series(1, 200000)");
  const dump = await db.backup();
  db.sql('DROP TABLE big; CREATE TABLE small AS SELECT 1');
  db.admin('CHECKPOINT');
  execFileSync('mount', ['-o', 'remount,size=240m', disk]);
  const before = [db.everything(), db.admin('SELECT pg_postmaster_start_time()')];
  expect(await db.restore(dump)).toMatchObject({ code: 1, stderr: expect.stringContaining('no room') });
  expect([db.everything(), db.admin('SELECT pg_postmaster_start_time()')]).toEqual(before);
});

test('a unit whose data has vanished fails, until the data is back or its loss is accepted', async () => {
  const { home, unit, sql } = await newDatabase();
  const [data, away] = [join(unit.dir, 'data'), join(unit.dir, 'away')];
  sql('CREATE TABLE orders AS SELECT 1');
  await home.ok('stop', 'db');
  renameSync(data, away);
  expect(await home.run('start', 'db')).toMatchObject({ code: 1, stderr: expect.stringContaining('has vanished') });
  renameSync(away, data);
  await home.ok('restart', 'db/0');
  expect(sql('SELECT * FROM orders')).toBe('1');

  await home.ok('stop', 'db');
  renameSync(data, away);
  await home.ok('exec', 'db/0', '--', 'rm', 'initialised');
  await home.ok('start', 'db');
  expect(sql("SELECT to_regclass('orders')")).toBe('');
});
