import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import type { OperationTree } from '../model/api/operation.ts';
import type { Location } from '../model/blueprint/blueprint.ts';
import { BilletError, messageOf } from '../model/errors.ts';
import { appliedMigrations, migrate, refuseNewer } from './migrations/migrate.ts';
import {
  type OperationRecord,
  RESOURCE_TABLES,
  type Resource,
  type Table,
  type TaskRecord,
  type TombstoneRecord,
  type Write,
} from './records.ts';
import type { Database } from './schema.ts';
import { Blobs } from './tables/blobs.ts';
import { fence, Leases, type PinsLease } from './tables/leases.ts';
import { Logins } from './tables/logins.ts';
import { RowWriter } from './tables/rows.ts';
import { Tokens } from './tables/tokens.ts';

/** Agents refuse another store's id, and an epoch lower than one that they have seen. */
interface StoreIdentity {
  id: string;
  epoch: number;
}

/** Of each deployment's ended operations, how many of the latest are kept, and how many of those with their tasks. */
export interface Retention {
  operations: number;
  withTasks: number;
  /** In milliseconds: the age at which the operations of a deployment that is gone are dropped. */
  afterDestroy: number;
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

interface StoreOptions {
  shrink?: () => Promise<void>;
  /** Needed by whoever commits under a lease. */
  pinsLease?: PinsLease;
}

export class Store {
  readonly identity: StoreIdentity;
  readonly blobs: Blobs;
  readonly leases: Leases;
  readonly logins: Logins;
  readonly tokens: Tokens;
  /** Gives the space that pruning has freed back to the disk, where the database does not do so by itself. */
  readonly shrink: () => Promise<void>;
  readonly #db: Database;
  readonly #pinsLease: PinsLease;
  readonly #rows = new RowWriter();

  private constructor(
    db: Database,
    identity: StoreIdentity,
    { shrink = async () => {}, pinsLease = () => false }: StoreOptions,
  ) {
    this.#pinsLease = pinsLease;
    this.#db = db;
    this.shrink = shrink;
    this.identity = identity;
    this.blobs = new Blobs(db);
    this.logins = new Logins(db);
    this.leases = new Leases(db, identity.id);
    this.tokens = new Tokens(db);
  }

  static async open(db: Database, options: StoreOptions = {}): Promise<Store> {
    await migrate(db);
    const stored = db.selectFrom('identity').select(['id', 'epoch']);
    if (!(await stored.executeTakeFirst())) {
      await db
        .insertInto('identity')
        .values({ one: 1, id: randomBytes(16).toString('hex'), epoch: 1 })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
    return new Store(db, await stored.executeTakeFirstOrThrow(), options);
  }

  /** The id of the store that the database holds, if it holds one. Changes nothing. */
  static async idIn(db: Database): Promise<string | undefined> {
    const applied = await appliedMigrations(db);
    refuseNewer(applied);
    return applied.length > 0 ? (await db.selectFrom('identity').select('id').executeTakeFirst())?.id : undefined;
  }

  /** The fingerprint of the key that seals this store's secrets. The first to be offered is kept. */
  async keyFingerprint(offered?: string): Promise<string | undefined> {
    const db = this.#db;
    if (offered)
      await db.updateTable('identity').set({ key_fingerprint: offered }).where('key_fingerprint', 'is', null).execute();
    return (await db.selectFrom('identity').selectAll().executeTakeFirst())?.key_fingerprint ?? undefined;
  }

  /**
   * Records another secrets key, and drops the sealed logins, exports and charm data that only the old key could open.
   * Logging in to a host and hearing from its agent both read those, so they would block a destroy. Secret inputs stay,
   * so that a unit which needs one fails and is not given a newly generated value.
   */
  async replaceKey(fingerprint: string): Promise<void> {
    await this.#db.transaction().execute(async (db) => {
      await db.updateTable('identity').set({ key_fingerprint: fingerprint }).execute();
      await db.deleteFrom('logins').execute();
      for (const table of ['applications', 'units'] as const) {
        for (const { deployment, id, record } of await db.selectFrom(table).selectAll().execute()) {
          const { exports: _exports, exportSecrets: _secrets, charmData: _data, ...unsealed } = JSON.parse(record);
          await db
            .updateTable(table)
            .set({ record: JSON.stringify(unsealed) })
            .where('deployment', '=', deployment)
            .where('id', '=', id)
            .execute();
        }
      }
    });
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

  /** The names of the deployments that exist, and of those that have left a tombstone. */
  async deploymentNames(): Promise<string[]> {
    const remembered = this.#db.selectFrom('tombstones').select('deployment');
    const rows = await this.#db.selectFrom('deployments').select('deployment').union(remembered).execute();
    return rows.map(({ deployment }) => deployment).sort();
  }

  /** The location of one deployment; or with no name, those of all deployments and tombstones. */
  async locations(deployment: string | undefined): Promise<Location[]> {
    const live = this.#db.selectFrom('deployments').select('record');
    const query =
      deployment === undefined
        ? live.unionAll(this.#db.selectFrom('tombstones').select('record'))
        : live.where('deployment', '=', deployment);
    return (await query.execute()).map(({ record }) => JSON.parse(record).location);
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

  /**
   * Commits all the writes or none, and resolves once they are on disk. With an `epoch`, it does so only while that is
   * the epoch of the lease.
   */
  async commit(deployment: string, writes: Write[], epoch?: number): Promise<void> {
    let written = false;
    const committed = this.#db.transaction().execute(async (db) => {
      if (epoch !== undefined) await fence(db, deployment, epoch, writes, this.#pinsLease);
      await this.#rows.write(db, deployment, writes);
      written = true;
    });
    await committed.catch((error) => {
      throw written && epoch !== undefined ? new CommitInDoubt(error) : error;
    });
  }

  /** Lists operations, the newest first. Operations outlive their deployment. */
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

  /** Drops old operations. A service that dies every minute would otherwise fill the disk with them. */
  async pruneOperations({ operations, withTasks, afterDestroy }: Retention, now: number): Promise<void> {
    const db = this.#db;
    const ended = db.selectFrom('operations').select('id').where('running', '=', 0);
    const places = ended.select(
      sql<number>`row_number() over (partition by deployment order by started_at desc, id)`.as('place'),
    );
    const beyond = (kept: number) => db.selectFrom(places.as('ended')).select('id').where('place', '>', kept);
    const forgotten = ended
      .where('started_at', '<', now - afterDestroy)
      .where('deployment', 'not in', db.selectFrom('deployments').select('deployment'));
    // Tasks are deleted first, so that a crash in between leaves none without its operation.
    for (const old of [beyond(withTasks), forgotten])
      await db.deleteFrom('tasks').where('operation', 'in', old).execute();
    for (const old of [beyond(operations), forgotten])
      await db.deleteFrom('operations').where('id', 'in', old).execute();
  }

  /** The resources of every deployment, whichever controller has it, with those that have left a tombstone. */
  async resources(): Promise<Resource[]> {
    // One statement, so that a resource that becomes a tombstone meanwhile is not missed.
    let query = this.#db.selectFrom('tombstones').select('record');
    for (const table of RESOURCE_TABLES) query = query.unionAll(this.#db.selectFrom(table).select('record'));
    return (await query.execute()).map(({ record }) => {
      const read: Resource | TombstoneRecord = JSON.parse(record);
      return 'resource' in read ? read.resource : read;
    });
  }

  async operation(id: string): Promise<(OperationRecord & OperationTree) | undefined> {
    const row = await this.#db.selectFrom('operations').select('record').where('id', '=', id).executeTakeFirst();
    if (!row) return undefined;
    const rows = await this.#db.selectFrom('tasks').select('record').where('operation', '=', id).execute();
    return { ...JSON.parse(row.record), tasks: rows.map(({ record }) => (JSON.parse(record) as TaskRecord).task) };
  }
}
