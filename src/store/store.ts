import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { BilletError, messageOf } from '../model/errors.ts';
import type { OperationTree } from '../model/operation.ts';
import { Blobs } from './blobs.ts';
import { fence, Leases } from './leases.ts';
import { migrate } from './migrate.ts';
import { inPieces } from './pieces.ts';
import type { OperationRecord, Records, Table, TaskRecord, Write } from './records.ts';
import type { Database } from './schema.ts';
import { Tokens } from './tokens.ts';

/** Agents refuse another store's id, and an epoch lower than one that they have seen. */
export interface StoreIdentity {
  id: string;
  epoch: number;
}

const LIVE_TABLES = [
  'deployments',
  'revisions',
  'applications',
  'machines',
  'tombstones',
  'units',
  'secrets',
  'blob_uses',
] as const;

/** The database may or may not have the commit, so only reading it again tells what is on record. */
export class CommitInDoubt extends BilletError {
  constructor(cause: unknown) {
    super('unavailable', `${messageOf(cause)}. The change may have been recorded; "billet operations" will tell`);
  }
}

export class Store {
  readonly identity: StoreIdentity;
  readonly blobs: Blobs;
  readonly leases: Leases;
  readonly tokens: Tokens;
  readonly #db: Database;

  private constructor(db: Database, identity: StoreIdentity) {
    this.#db = db;
    this.identity = identity;
    this.blobs = new Blobs(db);
    this.leases = new Leases(db, identity.id);
    this.tokens = new Tokens(db);
  }

  static async open(db: Database): Promise<Store> {
    await migrate(db);
    const stored = db.selectFrom('identity').select(['id', 'epoch']);
    if (!(await stored.executeTakeFirst())) {
      await db
        .insertInto('identity')
        .values({ one: 1, id: randomBytes(16).toString('hex'), epoch: 1 })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
    return new Store(db, await stored.executeTakeFirstOrThrow());
  }

  /** The check of the key that its secrets are sealed with. The first to be offered is kept. */
  async keyCheck(offered?: string): Promise<string | undefined> {
    const db = this.#db;
    if (offered) await db.updateTable('identity').set({ key_check: offered }).where('key_check', 'is', null).execute();
    return (await db.selectFrom('identity').select('key_check').executeTakeFirst())?.key_check ?? undefined;
  }

  /** Throws unless the database answers. */
  async check(): Promise<void> {
    await this.#db
      .selectFrom('identity')
      .select('id')
      .execute()
      .catch(() => {
        // Anyone may ask, so the cause is not told.
        throw new BilletError('unavailable', 'the controller cannot read its store');
      });
  }

  async close(): Promise<void> {
    await this.#db.destroy();
  }

  /** Those that exist, and those that have left a tombstone. */
  async deploymentNames(): Promise<string[]> {
    const remembered = this.#db.selectFrom('tombstones').select('deployment');
    const rows = await this.#db.selectFrom('deployments').select('deployment').union(remembered).execute();
    return rows.map(({ deployment }) => deployment).sort();
  }

  /** Everything of a deployment but its ended operations, as the writes that would make it. */
  async load(deployment: string): Promise<Write[]> {
    const db = this.#db;
    const running = db.selectFrom('operations').where('deployment', '=', deployment).where('running', '=', 1);
    const writes: Write[] = [];
    const add = (table: Table, rows: { id: string; record: string }[]): void => {
      for (const { id, record } of rows) writes.push({ table, id, after: JSON.parse(record) });
    };
    for (const table of LIVE_TABLES) {
      add(table, await db.selectFrom(table).select(['id', 'record']).where('deployment', '=', deployment).execute());
    }
    add('operations', await running.select(['id', 'record']).execute());
    add(
      'tasks',
      await db.selectFrom('tasks').select(['id', 'record']).where('operation', 'in', running.select('id')).execute(),
    );
    return writes;
  }

  /** All or nothing, and on disk when it resolves. With an `epoch`, only while that is the epoch of the lease. */
  async commit(deployment: string, writes: Write[], epoch?: number): Promise<void> {
    let written = false;
    const committed = this.#db.transaction().execute(async (db) => {
      if (epoch !== undefined) await fence(db, deployment, epoch, writes);
      for (const table of new Set(writes.map((write) => write.table))) {
        const own = writes.filter((write) => write.table === table);
        const deleted = own.filter(({ after }) => !after).map(({ id }) => id);
        const rows = own.flatMap(({ after }) => (after ? [toRow(deployment, after)] : []));
        for (const ids of inPieces(deleted)) {
          await db.deleteFrom(table).where('deployment', '=', deployment).where('id', 'in', ids).execute();
        }
        for (const piece of inPieces(rows)) {
          await db
            .insertInto(table)
            .values(piece)
            .onConflict((conflict) =>
              conflict.columns(['deployment', 'id']).doUpdateSet({
                record: sql`excluded.record`,
                ...(table === 'operations' && { running: sql`excluded.running` }),
              }),
            )
            .execute();
        }
      }
      written = true;
    });
    await committed.catch((error) => {
      throw written && epoch !== undefined ? new CommitInDoubt(error) : error;
    });
  }

  /** The newest first. They outlive their deployment. */
  async operations(deployment: string | undefined, limit: number): Promise<OperationRecord[]> {
    let query = this.#db
      .selectFrom('operations')
      .select('record')
      .orderBy('started_at', 'desc')
      .orderBy('id')
      .limit(limit);
    if (deployment !== undefined) query = query.where('deployment', '=', deployment);
    return (await query.execute()).map(({ record }) => JSON.parse(record));
  }

  /** A service that dies every minute would otherwise fill the disk with the record of it. */
  async pruneOperations(deployment: string, keep: number): Promise<void> {
    await this.#db.transaction().execute(async (db) => {
      const ended = db
        .selectFrom('operations')
        .select('id')
        .where('deployment', '=', deployment)
        .where('running', '=', 0);
      const old = ended.where('id', 'not in', ended.orderBy('started_at', 'desc').limit(keep));
      await db.deleteFrom('tasks').where('operation', 'in', old).execute();
      await db.deleteFrom('operations').where('id', 'in', old).execute();
    });
  }

  async operation(id: string): Promise<(OperationRecord & OperationTree) | undefined> {
    const row = await this.#db.selectFrom('operations').select('record').where('id', '=', id).executeTakeFirst();
    if (!row) return undefined;
    const rows = await this.#db.selectFrom('tasks').select('record').where('operation', '=', id).execute();
    return { ...JSON.parse(row.record), tasks: rows.map(({ record }) => (JSON.parse(record) as TaskRecord).task) };
  }
}

/** The record as JSON, beside the few columns that queries need. */
function toRow(deployment: string, record: Records[Table]): { deployment: string; id: string; record: string } {
  return {
    deployment,
    id: record.id,
    record: JSON.stringify(record),
    ...('startedAt' in record && { running: Number(record.state === 'running'), started_at: record.startedAt }),
    ...('task' in record && { operation: record.operation }),
  };
}
