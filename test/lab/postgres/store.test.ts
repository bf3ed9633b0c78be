import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PostgresBus } from '../../../src/store/postgres/bus.ts';
import { disconnect, openPostgres } from '../../../src/store/postgres/postgres.ts';
import { CommitInDoubt, Store } from '../../../src/store/store.ts';
import { fence, LeaseLost } from '../../../src/store/tables/leases.ts';
import { deployed, machine, member, put, storeSuite } from '../../store/suite.ts';
import { postgres } from './server.ts';

const server = postgres();

storeSuite(async () => {
  const { url } = await server.database();
  return () => openPostgres(url, 'test');
});

async function open(url, client = 'test') {
  const db = openPostgres(url, client);
  onTestFinished(() => db.destroy());
  return { db, store: await Store.open(db) };
}

const waiting = (database) => database.sql("select count(*) from pg_stat_activity where wait_event_type = 'Lock'");

test('controllers that start at once make one store, and one of them gets an open lease', async () => {
  const { url } = await server.database();
  const stores = (await Promise.all([open(url), open(url), open(url)])).map(({ store }) => store);
  expect(new Set(stores.map(({ identity }) => identity.id)).size).toBe(1);
  await stores[0].commit('shop', [deployed('shop')], await stores[0].leases.take('shop', 'gone'));
  for (const [index, { leases }] of stores.entries()) await leases.beat(member(`c${index}`));
  const epochs = await Promise.all(stores.map(({ leases }, index) => leases.take('shop', `c${index}`)));
  expect(epochs.filter(Boolean)).toHaveLength(1);
});

test('a controller that froze in a commit holds up a take-over only until it is disconnected', async () => {
  const database = await server.database();
  const [frozen, next] = [await open(database.url, 'frozen'), await open(database.url)];
  const epoch = await frozen.store.leases.take('shop', 'frozen');
  await frozen.store.commit('shop', [deployed('shop')], epoch);
  const halfWay = await frozen.db.startTransaction().execute();
  await fence(halfWay, 'shop', epoch, []);
  await halfWay.deleteFrom('deployments').execute();

  const taken = next.store.leases.take('shop', 'next');
  await expect.poll(() => waiting(database)).toBe('1');
  await disconnect(next.db, 'frozen');
  expect(await taken).toBeGreaterThan(epoch);
  await expect(halfWay.commit().execute()).rejects.toThrow('try again');
  await halfWay.rollback().execute();
  await expect.poll(() => frozen.store.commit('shop', [], epoch).catch((error) => error)).toBeInstanceOf(LeaseLost);
  expect(await next.store.deploymentNames()).toEqual(['shop']);
});

test('a connection that breaks during COMMIT leaves the commit in doubt', async () => {
  const database = await server.database();
  const { store } = await open(database.url);
  await database.sql(
    'create function hang_up() returns trigger language plpgsql as $$ begin perform pg_terminate_backend(pg_backend_pid()), pg_sleep(60); end $$',
    'create constraint trigger at_commit after insert on machines initially deferred for each row execute function hang_up()',
  );
  const epoch = await store.leases.take('shop', 'a');
  await expect(store.commit('shop', [put('machines', machine('0'))], epoch)).rejects.toThrow(CommitInDoubt);
  await store.commit('shop', [deployed('shop')], epoch);
});

test('a full disk at the server is named, and loses nothing', async () => {
  const disk = join(server.directory, 'small');
  execFileSync('mount', ['--mkdir', '-t', 'tmpfs', '-o', 'size=16m,mode=700,uid=postgres', 'tmpfs', disk]);
  onTestFinished(() => execFileSync('umount', ['--lazy', disk]));
  await server.sql('postgres', `create tablespace small location '${disk}'`);
  const database = await server.database('tablespace small');
  // Before the disk goes, or the server would miss it at its next checkpoint.
  onTestFinished(() => server.sql('postgres', `drop database ${database.name} with (force)`, 'drop tablespace small'));
  const { store } = await open(database.url);
  await store.commit('shop', [deployed('shop')]);
  const bytes = randomBytes(1 << 20);
  const upload = () => store.blobs.put(createHash('sha256').update(bytes).digest('hex'), [bytes], 0);

  expect(() => writeFileSync(join(disk, 'filler'), Buffer.alloc(16 << 20))).toThrow('ENOSPC');
  await expect(upload()).rejects.toThrow(/No space left on device; make room on its disk/);
  rmSync(join(disk, 'filler'));
  await upload();
  expect(await store.deploymentNames()).toEqual(['shop']);
});

test('messages of any size arrive whole and in order, and a new connection is a new session', async () => {
  const { url } = await server.database();
  const buses = await Promise.all(['a', 'b', 'c'].map((name) => PostgresBus.open(url, name)));
  onTestFinished(() => Promise.all(buses.map((bus) => bus.close())));
  const [reader, ...writers] = buses;
  const heard = [];
  reader.onMessage((text) => heard.push(text));
  const texts = (letter) => [1, 7900, 7901, 300_000, 15_800].map((size) => letter.repeat(size));
  for (const [index, letter] of ['b', 'c'].entries())
    for (const text of texts(letter)) writers[index].send(reader.session(), text);
  await expect.poll(() => heard.length).toBe(10);
  for (const letter of ['b', 'c']) expect(heard.filter((text) => text[0] === letter)).toEqual(texts(letter));

  const before = reader.session();
  await disconnect((await open(url)).db, 'a');
  await expect.poll(() => reader.session()).not.toBe(before);
});
