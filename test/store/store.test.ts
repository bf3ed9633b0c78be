import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Driver from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { reconcileLists } from '../../src/controller/reconcile-lists.ts';
import { Ledger } from '../../src/store/ledger.ts';
import { openSqlite } from '../../src/store/sqlite.ts';
import { Store } from '../../src/store/store.ts';
import { scratch } from '../support/billet.ts';

async function open(path = join(scratch(), 'billet.db')) {
  const store = await Store.open(openSqlite(Driver, path));
  onTestFinished(() => store.close());
  return { store, path };
}

const machine = (id, rest = {}) => ({ id, constraints: '', token: id, releasing: false, ...rest });

test('updates that come together share a commit, and one that throws leaves no trace', async () => {
  const { store, path } = await open();
  const commits = [];
  const ledger = new Ledger(store, 'shop', []);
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

  const { store: reopened } = await open(path);
  expect(reopened.identity).toEqual(store.identity);
  expect(new Ledger(reopened, 'shop', await reopened.load('shop')).all('machines')).toEqual([
    machine('0'),
    machine('2'),
  ]);
});

test('a commit that fails shows nothing of itself', async () => {
  const ledger = new Ledger({ commit: () => Promise.reject(new Error('disk full')) }, 'shop', []);
  await expect(ledger.update((draft) => draft.put('machines', machine('0')))).rejects.toThrow('disk full');
  expect(ledger.all('machines')).toEqual([]);
});

test('a database from a newer billet is refused untouched', async () => {
  const { path } = await open();
  const raw = new Driver(path);
  raw.exec("insert into kysely_migration values ('999', ''); pragma wal_checkpoint(truncate)");
  const before = readFileSync(path);
  await expect(open(path)).rejects.toThrow('a newer billet wrote it (format 999)');
  expect(readFileSync(path).equals(before)).toBe(true);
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
  await new Ledger(store, 'shop', []).update((draft) => draft.put('blob_uses', { id: used.hash }));

  await store.blobs.prune(1000);
  expect(await store.blobs.missing([unused.hash], 0)).toEqual([]);
  await store.blobs.prune(1e7);
  expect(await store.blobs.missing([used.hash, unused.hash], 0)).toEqual([unused.hash]);
  expect(String((await store.blobs.read(used.hash).next()).value)).toBe('used');
});

test('only the latest ended operations are kept, with their tasks', async () => {
  const { store } = await open();
  await new Ledger(store, 'shop', []).update((draft) => {
    for (const [startedAt, state] of ['running', 'done', 'failed', 'done'].entries()) {
      draft.put('operations', { id: `op${startedAt}`, state, startedAt });
      draft.put('tasks', { id: `task${startedAt}`, operation: `op${startedAt}`, task: {} });
    }
  });
  await store.pruneOperations('shop', 2);
  expect((await store.operations('shop', 9)).map(({ id }) => id)).toEqual(['op3', 'op2', 'op0']);
  expect((await store.operation('op2')).tasks).toHaveLength(1);
});

// Five minutes cannot be waited for, so this drives the real reconciler on a clock of its own.
test.for([
  { lost: 1, minutes: 4, listed: 3 },
  { lost: 1, minutes: 6, listed: 2 },
  { lost: 2, minutes: 60, listed: 3 },
  { lost: 1, minutes: 6, listed: 3, unheard: '2' },
])(
  'with $lost of 3 machines lost for $minutes minutes, $listed units stay listed',
  async ({ lost, minutes, listed, unheard }) => {
    const ledger = new Ledger((await open()).store, 'shop', []);
    await ledger.update((draft) => {
      for (const index of [0, 1, 2]) {
        draft.put('machines', machine(String(index), { agent: {}, trouble: index < lost ? { since: 0 } : undefined }));
        draft.put('units', { id: `web/${index}`, machine: String(index), listed: true });
      }
    });
    await reconcileLists({
      ledger,
      world: { clock: { now: () => minutes * 60_000 } },
      hasUnheard: () => unheard !== undefined,
    });
    expect(ledger.all('units').filter((unit) => unit.listed)).toHaveLength(listed);
  },
);
