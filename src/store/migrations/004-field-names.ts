// Gives the records' fields the names that the code uses for them.
import { own } from '../../model/value.ts';
import { type RecordDatabase, writeRecord } from './records.ts';

type Fields = Record<string, unknown>;

/** By old name: the new name, and what becomes of the value. */
type Renames = Record<string, string | [string, (value: never) => unknown]>;

function renaming(renames: Renames): (record: Fields) => Fields {
  return (record) => {
    const entries = Object.entries(record).map(([name, value]) => {
      const rename = own(renames, name) ?? name;
      return typeof rename === 'string' ? [rename, value] : [rename[0], rename[1](value as never)];
    });
    return Object.fromEntries(entries);
  };
}

const failure = renaming({ passing: 'transient' });

const machine = renaming({
  gone: 'terminated',
  trouble: ['lastError', failure],
  attempt: [
    'createRequest',
    renaming({
      fleet: 'sharedToken',
      notes: 'checkpoint',
      verdict: 'rejection',
      firewall: ['firewall', renaming({ failure: ['failure', failure] })],
    }),
  ],
});

const unitFields = renaming({
  holdings: 'charmData',
  listed: 'inService',
  trouble: 'lastError',
  turn: ['batchStep', (turn: string) => (turn === 'changing' ? 'updating' : turn)],
  unwellSince: 'unhealthySince',
});

function unit({ ahead, ...record }: Fields & { report?: { revision: number } }): Fields {
  return { ...unitFields(record), newerThanStore: ahead && { until: record.report?.revision ?? 0 } };
}

const TABLES = {
  deployments: renaming({ borrows: 'needsCredentials' }),
  revisions: renaming({ standIn: 'placeholder' }),
  applications: renaming({
    cleared: 'preconditionsMet',
    holdings: 'charmData',
    lastListed: ['lastEndpoint', renaming({ unit: ['unit', unit], machine: ['machine', machine] })],
  }),
  machines: machine,
  tombstones: renaming({ borrows: 'needsCredentials', obstacle: 'lastError', resource: ['resource', machine] }),
  units: unit,
};

export async function up(db: RecordDatabase): Promise<void> {
  for (const [table, rename] of Object.entries(TABLES)) {
    for (const { deployment, id, record } of await db.selectFrom(table).selectAll().execute())
      await writeRecord(db, table, deployment, { id, ...rename(JSON.parse(record)) });
  }
}
