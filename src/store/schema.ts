import type { Kysely, Migration } from 'kysely';
import type { Role } from '../model/access.ts';
import type { Table } from './records.ts';

interface RecordRow {
  deployment: string;
  id: string;
  record: string;
}

export type Schema = Record<Exclude<Table, 'operations' | 'tasks'>, RecordRow> & {
  operations: RecordRow & { running: number; started_at: number };
  tasks: RecordRow & { operation: string };
  /** One row. `epoch` is the highest given out, and `key_fingerprint` tells the right secrets key from others. */
  identity: { one: number; id: string; epoch: number; key_fingerprint: string | null };
  /** `session` changes whenever the controller may have missed a message. */
  controllers: { name: string; host: string; session: string; beat: number };
  logins: { host: string; key: string; source: string; sealed: string; touched_at: number };
  leases: { deployment: string; holder: string; epoch: number; pinned: number };
  tokens: {
    id: string;
    hash: string;
    kind: string;
    name: string;
    role: Role;
    created_at: number;
    expires_at: number | null;
  };
  blobs: { sha256: string; upload: string; touched_at: number };
  blob_chunks: { upload: string; position: number; bytes: Uint8Array; created_at: number };
};

export type Database = Kysely<Schema>;

/** The names are the format's versions. A released migration is never edited. */
export function migrations(): Record<string, Migration> {
  return {
    '001': {
      async up({ schema }) {
        const records = (table: string) =>
          schema
            .createTable(table)
            .addColumn('deployment', 'text', (column) => column.notNull())
            .addColumn('id', 'text', (column) => column.notNull())
            .addColumn('record', 'text', (column) => column.notNull())
            .addPrimaryKeyConstraint(`${table}_key`, ['deployment', 'id']);

        for (const table of [
          'deployments',
          'revisions',
          'applications',
          'machines',
          'tombstones',
          'units',
          'secrets',
          'blob_uses',
        ]) {
          await records(table).execute();
        }
        await records('operations')
          .addColumn('running', 'integer', (column) => column.notNull())
          .addColumn('started_at', 'bigint', (column) => column.notNull())
          .execute();
        await schema.createIndex('operations_by_id').on('operations').column('id').unique().execute();
        await records('tasks')
          .addColumn('operation', 'text', (column) => column.notNull())
          .execute();
        await schema.createIndex('tasks_by_operation').on('tasks').column('operation').execute();
        await schema
          .createTable('identity')
          .addColumn('one', 'integer', (column) => column.primaryKey())
          .addColumn('id', 'text', (column) => column.notNull())
          .addColumn('epoch', 'bigint', (column) => column.notNull())
          .addColumn('key_fingerprint', 'text')
          .execute();
        await schema
          .createTable('controllers')
          .addColumn('name', 'text', (column) => column.primaryKey())
          .addColumn('host', 'text', (column) => column.notNull())
          .addColumn('session', 'text', (column) => column.notNull())
          .addColumn('beat', 'bigint', (column) => column.notNull())
          .execute();
        await schema
          .createTable('logins')
          .addColumn('host', 'text', (column) => column.notNull())
          .addColumn('key', 'text', (column) => column.notNull())
          .addColumn('source', 'text', (column) => column.notNull())
          .addColumn('sealed', 'text', (column) => column.notNull())
          .addColumn('touched_at', 'bigint', (column) => column.notNull())
          .addPrimaryKeyConstraint('logins_key', ['host', 'key', 'source'])
          .execute();
        await schema
          .createTable('leases')
          .addColumn('deployment', 'text', (column) => column.primaryKey())
          .addColumn('holder', 'text', (column) => column.notNull())
          .addColumn('epoch', 'bigint', (column) => column.notNull())
          .addColumn('pinned', 'integer', (column) => column.notNull())
          .execute();
        await schema
          .createTable('tokens')
          .addColumn('id', 'text', (column) => column.primaryKey())
          .addColumn('hash', 'text', (column) => column.notNull().unique())
          .addColumn('kind', 'text', (column) => column.notNull())
          .addColumn('name', 'text', (column) => column.notNull())
          .addColumn('role', 'text', (column) => column.notNull())
          .addColumn('created_at', 'bigint', (column) => column.notNull())
          .addColumn('expires_at', 'bigint')
          .execute();
        await schema
          .createTable('blobs')
          .addColumn('sha256', 'text', (column) => column.primaryKey())
          .addColumn('upload', 'text', (column) => column.notNull())
          .addColumn('touched_at', 'bigint', (column) => column.notNull())
          .execute();
        await schema
          .createTable('blob_chunks')
          .addColumn('upload', 'text', (column) => column.notNull())
          .addColumn('position', 'integer', (column) => column.notNull())
          // SQLite takes any name for a type, and keeps bytes as they are.
          .addColumn('bytes', 'bytea', (column) => column.notNull())
          .addColumn('created_at', 'bigint', (column) => column.notNull())
          .addPrimaryKeyConstraint('blob_chunks_key', ['upload', 'position'])
          .execute();
      },
    },
  };
}
