import { expect, test } from 'vitest';
import { dropOldRevisions } from '../../src/controller/transitions/revisions.ts';
import { filterIndex, UNITS_ON } from '../../src/store/state/indexes.ts';
import { StateStore } from '../../src/store/state/state-store.ts';
import { Transaction } from '../../src/store/state/transaction.ts';

const ledgerOf = (tables) =>
  new StateStore(
    { commit: async () => {} },
    'shop',
    Object.entries(tables).flatMap(([table, records]) => records.map((after) => ({ table, id: after.id, after }))),
  );
const ids = (records) => records.map(({ id }) => id).sort();

test('an index follows a draft, and then its commit', async () => {
  const stopped = filterIndex('units', (unit) => unit.stopped);
  const ledger = ledgerOf({
    units: [
      { id: 'web/0', machine: '0', stopped: true },
      { id: 'web/1', machine: '0' },
      { id: 'web/2', machine: '1', stopped: true },
    ],
  });
  const found = (view) => [ids(view.where(stopped)), ids(view.where(UNITS_ON, '1'))];
  const expected = [['web/1'], ['web/3']];
  await ledger.update((draft) => {
    draft.patch('units', 'web/0', { stopped: false });
    draft.patch('units', 'web/1', { stopped: true });
    draft.delete('units', 'web/2');
    draft.put('units', { id: 'web/3', machine: '1' });
    expect(found(draft)).toEqual(expected);
    expect(found(ledger)).toEqual([['web/0', 'web/2'], ['web/2']]);
  });
  expect(found(ledger)).toEqual(expected);
});

test('of the revisions before the latest 100, only those in use are kept, with their files', () => {
  const naming = (...hashes) => ({
    applications: { db: { files: hashes.map((sha256) => ({ $source: { kind: 'file', sha256 } })) } },
  });
  const blueprints = { 1: naming('old', 'pinned', 'lasting'), 2: naming('pinned'), 110: naming('lasting') };
  const record = { id: 'shop', revision: 110, lastRevision: 110, goodRevisions: [1, 2, 3, 109] };
  const draft = new Transaction(
    ledgerOf({
      deployments: [record],
      revisions: Array.from({ length: 110 }, (_, index) => ({
        id: String(index + 1),
        blueprint: blueprints[index + 1] ?? naming(),
      })),
      blob_uses: ['old', 'pinned', 'lasting'].map((id) => ({ id })),
      applications: [{ id: 'db', revision: 2, good: 2 }],
      units: [{ id: 'db/0', revision: 5, report: { revision: 7 } }],
    }),
  );
  dropOldRevisions(draft, record);
  const kept = draft.all('revisions').map(({ id }) => Number(id));
  expect([kept.slice(0, 5), kept.length]).toEqual([[2, 3, 5, 7, 11], 104]);
  expect(draft.get('deployments', 'shop').goodRevisions).toEqual([2, 3, 109]);
  expect(draft.all('blob_uses').map(({ id }) => id)).toEqual(['pinned', 'lasting']);
});
