// What a store must do, on either database.
import { createHash, randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { dump, load, readHeader } from '../../src/store/backup.ts';
import { StateStore } from '../../src/store/state/state-store.ts';
import { Store } from '../../src/store/store.ts';
import { LeaseLost } from '../../src/store/tables/leases.ts';

export const pinsLease = ({ type }) => type === 'local';

export const machine = (id, rest = {}) => ({ id, constraints: '', token: id, releasing: false, ...rest });
export const put = (table, after) => ({ table, id: after.id, after });
export const deployed = (id, type = 'ssh') => put('deployments', { id, location: { type } });
export const member = (name) => ({ name, host: name, session: name });

/** `newDatabase` makes an empty one, and gives the function that connects to it. */
export function storeSuite(newDatabase) {
  async function empty() {
    const connect = await newDatabase();
    const reconnect = () => {
      const db = connect();
      onTestFinished(() => db.destroy());
      return db;
    };
    return { db: reconnect(), reopen: () => Store.open(reconnect(), { pinsLease }) };
  }

  async function open() {
    const { db, reopen } = await empty();
    return { db, reopen, store: await Store.open(db, { pinsLease }) };
  }

  test('updates that come together share a commit, and one that throws leaves no trace', async () => {
    const { store, reopen } = await open();
    const commits = [];
    const ledger = new StateStore(store, 'shop', []);
    ledger.subscribe({ committed: (writes) => commits.push(writes.map(({ id }) => id)) });
    const updates = [
      ledger.update((draft) => draft.put('machines', machine('0'))),
      ledger.update((draft) => {
        draft.put('machines', machine('1'));
        throw new Error('refused');
      }),
      ledger.update((draft) => draft.put('machines', machine(String(draft.all('machines').length + 1)))),
    ];
    expect(ledger.all('machines')).toEqual([]);
    expect((await Promise.allSettled(updates)).map(({ status }) => status)).toEqual([
      'fulfilled',
      'rejected',
      'fulfilled',
    ]);
    expect(commits).toEqual([['0', '2']]);

    const reopened = await reopen();
    expect(reopened.identity).toEqual(store.identity);
    expect(new StateStore(reopened, 'shop', await reopened.load('shop')).all('machines')).toEqual([
      machine('0'),
      machine('2'),
    ]);
  });

  test('a blob is checked against its hash, and pruned only when it is old and unused', async () => {
    const { store } = await open();
    const [used, unused] = ['used', 'unused'].map((text) => ({
      text,
      hash: createHash('sha256').update(text).digest('hex'),
    }));
    await expect(store.blobs.put(used.hash, [Buffer.from('other')], 0)).rejects.toThrow(
      'changed while it was being read',
    );
    for (const { text, hash } of [used, unused]) await store.blobs.put(hash, [Buffer.from(text)], 0);
    await new StateStore(store, 'shop', []).update((draft) => draft.put('blob_uses', { id: used.hash }));

    await store.blobs.prune(1000);
    expect(await store.blobs.missing([unused.hash], 0)).toEqual([]);
    await store.blobs.prune(1e7);
    expect(await store.blobs.missing([used.hash, unused.hash], 0)).toEqual([unused.hash]);
    expect(String((await store.blobs.read(used.hash).next()).value)).toBe('used');
  });

  test('an upload whose beginning has been pruned is refused', async () => {
    const { store } = await open();
    const piece = Buffer.alloc(1 << 20);
    const hash = createHash('sha256').update(piece).update('end').digest('hex');
    async function* slowly() {
      yield piece;
      await store.blobs.prune(1e7);
      yield Buffer.from('end');
    }
    await expect(store.blobs.put(hash, slowly(), 0)).rejects.toThrow('took over an hour');
    expect(await store.blobs.missing([hash], 0)).toEqual([hash]);
  });

  test('a commit is all or nothing, however large, and any text comes back as it was', async () => {
    const { store } = await open();
    const machines = Array.from({ length: 1200 }, (_, id) =>
      machine(String(id), { label: `'"\\ \0 \ud800 ü 💾 $1 ?` }),
    );
    const writes = machines.map((one) => put('machines', one));
    const faulty = put('tasks', { id: 'without its operation' });
    await expect(store.commit('shop', [...writes, faulty])).rejects.toThrow(
      /NOT NULL constraint failed: tasks\.operation|null value in column "operation"/,
    );
    expect(await store.load('shop')).toEqual([]);
    await store.commit('shop', writes);
    expect((await store.resources()).sort((a, b) => a.id - b.id)).toEqual(machines);
  });

  test('old tasks are pruned, then old operations, and at last all of a deployment that is gone', async () => {
    const { store } = await open();
    const history = (name, ...states) =>
      states.flatMap((state, startedAt) => [
        put('operations', { id: `${name}${startedAt}`, state, startedAt }),
        put('tasks', { id: `task${startedAt}`, operation: `${name}${startedAt}`, task: {} }),
      ]);
    await store.commit('shop', [deployed('shop'), ...history('shop', 'running', 'done', 'failed', 'done')]);
    await store.commit('gone', history('gone', 'done'));
    const left = async (now) => {
      await store.pruneOperations({ operations: 2, withTasks: 1, afterDestroy: 100 }, now);
      const trees = await Promise.all((await store.operations(undefined, 9)).map(({ id }) => store.operation(id)));
      return Object.fromEntries(trees.map(({ id, tasks }) => [id, tasks.length]));
    };
    expect(await left(50)).toEqual({ shop3: 1, shop2: 0, shop0: 1, gone0: 1 });
    expect(await left(200)).toEqual({ shop3: 1, shop2: 0, shop0: 1 });
  });

  test('a login is forgotten once it is old and its host has no machine', async () => {
    const { store } = await open();
    const hosts = ['used', 'old', 'new'];
    for (const host of hosts)
      await store.logins.put({ host, key: 'k', source: '', sealed: host }, host === 'new' ? 1e7 : 0);
    await store.logins.prune(new Set(['used']), 1e7);
    expect(await Promise.all(hosts.map((host) => store.logins.get(host, 'k')))).toEqual([['used'], [], ['new']]);
  });

  test('a lease passes only from a controller that was evicted, whose commits are then refused', async () => {
    const { store } = await open();
    const { leases } = store;
    for (const name of ['a', 'b']) await leases.beat(member(name));
    const first = await leases.take('shop', 'a');
    await store.commit('shop', [deployed('shop')], first);
    expect(await leases.take('shop', 'b')).toBeUndefined();

    const [seen] = await leases.members();
    await leases.beat(member('a'));
    expect(await leases.evict(seen)).toBe(false);
    expect(await leases.evict((await leases.members())[0])).toBe(true);
    const second = await leases.take('shop', 'b');
    expect(second).toBeGreaterThan(first);
    await expect(store.commit('shop', [put('machines', machine('0'))], first)).rejects.toThrow(LeaseLost);
    await store.commit('shop', [put('machines', machine('1'))], second);
    expect(await store.resources()).toEqual([machine('1')]);
  });

  test('a local deployment stays with its controller until nothing is left of it', async () => {
    const { store } = await open();
    const epoch = await store.leases.take('shop', 'a');
    await store.commit('shop', [deployed('shop', 'local')], epoch);
    expect([await store.leases.take('shop', 'b'), await store.leases.forget('shop', epoch)]).toEqual([
      undefined,
      false,
    ]);
    await store.commit('shop', [{ table: 'deployments', id: 'shop' }], epoch);
    const next = await store.leases.take('shop', 'b');
    expect(await store.leases.find('shop')).toMatchObject({ holder: 'b', pinned: false });
    expect([await store.leases.forget('shop', next), await store.leases.find('shop')]).toEqual([true, undefined]);
    await expect(store.commit('shop', [deployed('shop')], next)).rejects.toThrow(LeaseLost);
  });

  test('a newer format is refused, also by a controller that is already running', async () => {
    const { db, store, reopen } = await open();
    await sql`insert into kysely_migration values ('999', '')`.execute(db);
    await expect(reopen()).rejects.toThrow('a newer billet wrote it (format 999)');
    await expect(store.leases.beat(member('a'))).rejects.toThrow('a newer billet wrote it (format 999)');
    expect(await store.leases.members()).toEqual([]);
  });

  test("another program's database is left alone", async () => {
    const { db, reopen } = await empty();
    await sql`create table orders (id text)`.execute(db);
    await expect(reopen()).rejects.toThrow('it has a table "orders" that is not billet');
    expect(await db.introspection.getTables({ withInternalKyselyTables: true })).toHaveLength(1);
  });

  test('a backup is restored whole or not at all, and outranks every earlier lease', async () => {
    const { db, store } = await open();
    const bytes = randomBytes(3000);
    const hash = createHash('sha256').update(bytes).digest('hex');
    await store.blobs.put(hash, [bytes], 0);
    const machines = Array.from({ length: 501 }, (_, id) => put('machines', machine(String(id))));
    await store.commit('shop', [deployed('shop'), ...machines], await store.leases.take('shop', 'a'));
    await store.commit('pinned', [deployed('pinned', 'local')], await store.leases.take('pinned', 'a'));
    await store.commit('unleased', [deployed('unleased', 'local')]);
    const lines = [];
    await dump(db, { path: 'key', fingerprint: 'print' }, async (written) => {
      for await (const line of written) lines.push(line);
    });

    const target = await empty();
    const restore = async ([first, ...rest]) =>
      load(target.db, await readHeader([first].values()), rest, { leaseHolder: 'b', now: 2e12, pinsLease });
    await expect(restore(lines.slice(0, -1))).rejects.toThrow('its end is missing');
    expect(await target.db.introspection.getTables()).toEqual([]);
    await restore(lines);
    const restored = await target.reopen();
    expect([restored.identity, await restored.keyFingerprint()]).toEqual([{ ...store.identity, epoch: 2e12 }, 'print']);
    expect(await restored.resources()).toHaveLength(501);
    expect((await restored.blobs.read(hash).next()).value).toEqual(bytes);
    expect((await restored.leases.membership()).leases).toMatchObject([
      { deployment: 'pinned', holder: 'a', pinned: true, epoch: 2e12 },
      { deployment: 'shop', holder: 'b', pinned: false, epoch: 2e12 },
      { deployment: 'unleased', holder: 'b', pinned: true, epoch: 2e12 },
    ]);
  });
}
