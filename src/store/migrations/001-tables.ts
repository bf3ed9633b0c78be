import type { Kysely } from 'kysely';

export async function up({ schema }: Kysely<unknown>): Promise<void> {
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
}
