import { createHash, randomBytes } from 'node:crypto';
import { copyFileSync, existsSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import Driver from 'libsql';
import AsyncDriver from 'libsql/promise';
import { expect, onTestFinished, test } from 'vitest';
import { openHomeDatabase } from '../../src/store/sqlite/home-database.ts';
import { shrinkSqlite } from '../../src/store/sqlite/shrink.ts';
import { openSqlite } from '../../src/store/sqlite/sqlite.ts';
import { Store } from '../../src/store/store.ts';
import { sqliteFiles } from '../../src/system/home/store-files.ts';
import { blueprint } from '../deploy/support.ts';
import { scratch } from '../support/billet.ts';
import { isRunning, newHome } from '../support/home.ts';

const MB = 1 << 20;
const HOUR = 3_600_000;

async function putBlob(store, size, now) {
  const bytes = randomBytes(size);
  const hash = createHash('sha256').update(bytes).digest('hex');
  await store.blobs.put(hash, [bytes], now);
  return async () => Buffer.concat(await Readable.from(store.blobs.read(hash)).toArray()).equals(bytes);
}

/** A controller's directory as a stop leaves it, or as a crash does. */
async function usedDirectory({ crashed = false } = {}) {
  const [source, directory] = [join(scratch(), 'billet.db'), scratch({ 'secrets.key': 'key' })];
  const store = await Store.open(openSqlite(Driver, source));
  await putBlob(store, 50_000, 0);
  if (crashed) onTestFinished(() => store.close());
  else await store.close();
  const path = join(directory, 'billet.db');
  for (const suffix of crashed ? ['', '-wal'] : ['']) copyFileSync(source + suffix, path + suffix);
  return { directory, path, id: store.identity.id };
}

async function idIn(directory) {
  const store = await Store.open(await openHomeDatabase(Driver, sqliteFiles(directory)));
  await store.close();
  return store.identity.id;
}

test.for([{ crashed: false }, { crashed: true }])('a whole database opens (crashed: $crashed)', async (how) => {
  const { directory, id } = await usedDirectory(how);
  expect(await idIn(directory)).toBe(id);
});

test.for([
  ['is missing', false, (path) => rmSync(path)],
  ['is empty', false, (path) => truncateSync(path)],
  ['is empty', true, (path) => truncateSync(path)],
  ['is truncated', false, (path) => truncateSync(path, 1)],
  ['is truncated', false, (path) => truncateSync(path, 8192)],
  ['is truncated', false, (path) => truncateSync(path, statSync(path).size - 1)],
  ['holds nothing', true, (path) => rmSync(`${path}-wal`)],
])('a database that %s is refused, and left as it is (crashed: %s)', async ([why, crashed, damage]) => {
  const { directory, path } = await usedDirectory({ crashed });
  damage(path);
  const contents = () => [path, `${path}-wal`].map((file) => (existsSync(file) ? readFileSync(file, 'hex') : ''));
  const before = contents();
  await expect(idIn(directory)).rejects.toThrow(new RegExp(`billet.db: it ${why}.*billet controller restore`));
  expect(contents()).toEqual(before);
});

test.for([
  ['an empty file', () => {}],
  ['a file with no tables', (path) => new Driver(path).exec('pragma journal_mode = wal')],
])('a first start that left %s is carried on', async ([, leave]) => {
  const directory = scratch({ 'billet.db': '' });
  leave(join(directory, 'billet.db'));
  expect(await idIn(directory)).toMatch(/^[0-9a-f]{32}$/);
});

test('after a stop billet.db alone holds everything; emptied, it is refused until a backup is restored', async () => {
  const home = newHome(blueprint({ web: {} }));
  const path = join(home.path, 'controller/billet.db');
  await home.ok('deploy', 'app.yaml');
  const pid = await home.controllerPid();
  process.kill(pid, 'SIGTERM');
  await expect.poll(() => isRunning(pid)).toBe(false);
  rmSync(`${path}-wal`, { force: true });
  await home.ok('controller', 'backup', 'backup');

  truncateSync(path);
  for (const command of [['list'], ['controller', 'backup', 'other']])
    expect(await home.run(...command)).toMatchObject({ code: 1, stderr: expect.stringContaining('it is empty') });
  await home.ok('controller', 'restore', 'backup');
  expect(await home.json('list')).toMatchObject([{ name: 'app' }]);
});

/** 1 MB that is in use, behind 8 MB that have been pruned. */
async function pruned({ autoVacuum, room }) {
  const path = join(scratch({ "it's/billet.db": '' }), "it's/billet.db");
  if (!autoVacuum) new Driver(path).exec('pragma journal_mode = wal');
  const db = openSqlite(Driver, path);
  const store = await Store.open(db, { shrink: () => shrinkSqlite(AsyncDriver, db, path, room) });
  onTestFinished(() => store.close());
  await putBlob(store, 8 * MB, 0);
  const isKept = await putBlob(store, MB, 2 * HOUR);
  await store.blobs.prune(2 * HOUR);
  return { store, isKept, size: () => statSync(path).size + statSync(`${path}-wal`).size };
}

test('the file shrinks after a prune, with no room to spare, and takes changes meanwhile', async () => {
  const { store, isKept, size } = await pruned({ autoVacuum: true, room: () => 0 });
  const [, isAdded] = await Promise.all([store.shrink(), putBlob(store, 100, 2 * HOUR)]);
  expect(size()).toBeLessThan(1.5 * MB);
  expect([await isKept(), await isAdded()]).toEqual([true, true]);
});

test('a file without auto_vacuum is rewritten once there is room, and from then on needs none', async () => {
  let room = 2 * MB;
  const { store, isKept, size } = await pruned({ autoVacuum: false, room: () => room });
  await expect(store.shrink()).rejects.toThrow('needs 4 MB free');
  room = 4 * MB;
  await store.shrink();
  expect(size()).toBeLessThan(1.5 * MB);
  expect(await isKept()).toBe(true);

  room = 0;
  await store.blobs.prune(4 * HOUR);
  await store.shrink();
  expect(size()).toBeLessThan(0.5 * MB);
});
