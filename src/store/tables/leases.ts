// Which controllers there are, and which of them has each deployment. No clock is compared with another here.
import { sql } from 'kysely';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { refuseNewer } from '../migrations/migrate.ts';
import type { Write } from '../records.ts';
import type { Database, Schema } from '../schema.ts';

export type Member = Schema['controllers'];

export interface Lease {
  deployment: string;
  holder: string;
  /** Higher than that of every earlier lease, of any deployment. It is the fence, at the store and at the agents. */
  epoch: number;
  /** Its machines are on the holder's own host, so nobody else may have it. */
  pinned: boolean;
  /** Whether anything is on record under its name. */
  used: boolean;
  /** Whether its holder is a member. */
  holderAlive: boolean;
}

export interface Membership {
  members: Member[];
  leases: Lease[];
}

/** The commit was refused, so none of it was recorded. */
export class LeaseLost extends BilletError {
  constructor(deployment: string) {
    super('unavailable', `cannot change "${deployment}": it is passing to another controller; try again`);
  }
}

export function isOpenTo({ holder, pinned, used, holderAlive }: Lease, name: string): boolean {
  return holder === name || !used || !(pinned || holderAlive);
}

/** Whether a deployment in the location must stay with the controller that holds it. */
export type PinsLease = (location: Location) => boolean;

/**
 * Refuses a commit under an old lease. It comes first and locks the lease, so a take-over is wholly before the commit
 * or wholly after it.
 */
export async function fence(
  db: Database,
  deployment: string,
  epoch: number,
  writes: Write[],
  pins: PinsLease,
): Promise<void> {
  const [location] = writes.flatMap(({ table, after }) => (table === 'deployments' && after ? [after.location] : []));
  const held = await db
    .updateTable('leases')
    .set({ epoch, ...(location && { pinned: Number(pins(location)) }) })
    .where('deployment', '=', deployment)
    .where('epoch', '=', epoch)
    .returning('epoch')
    .executeTakeFirst();
  if (!held) throw new LeaseLost(deployment);
}

export class Leases {
  readonly #db: Database;
  readonly #store: string;

  constructor(db: Database, store: string) {
    this.#db = db;
    this.#store = store;
  }

  /** Records a controller's heartbeat, and makes it a member if it was not one. */
  async beat(member: Omit<Member, 'beat'>): Promise<void> {
    await this.#checkStore();
    await this.#db
      .insertInto('controllers')
      .values({ ...member, beat: 0 })
      .onConflict((conflict) => conflict.column('name').doUpdateSet({ ...member, beat: sql`controllers.beat + 1` }))
      .execute();
  }

  /**
   * Ends a controller's membership, unless it has sent a heartbeat after `beat`. Its leases are then open to the
   * others.
   */
  async evict({ name, session, beat }: Omit<Member, 'beat'> & { beat?: number }): Promise<boolean> {
    let gone = this.#db.deleteFrom('controllers').where('name', '=', name).where('session', '=', session);
    if (beat !== undefined) gone = gone.where('beat', '=', beat);
    return (await gone.returning('name').execute()).length > 0;
  }

  members(): Promise<Member[]> {
    return this.#db.selectFrom('controllers').selectAll().orderBy('name').execute();
  }

  async membership(): Promise<Membership> {
    return { members: await this.members(), leases: await read(this.#db) };
  }

  async find(deployment: string): Promise<Lease | undefined> {
    return (await read(this.#db, deployment))[0];
  }

  /** Gives the new epoch, or nothing if the lease is not open to `holder`. */
  take(deployment: string, holder: string): Promise<number | undefined> {
    return this.#db.transaction().execute(async (db) => {
      // The lease is locked before it is read, so that a commit that is under way has been counted.
      await db
        .insertInto('leases')
        .values({ deployment, holder, epoch: 0, pinned: 0 })
        .onConflict((conflict) => conflict.column('deployment').doUpdateSet({ deployment }))
        .execute();
      const [lease] = await read(db, deployment);
      if (!lease || !isOpenTo(lease, holder)) return undefined;
      const { epoch } = await db
        .updateTable('identity')
        .set({ epoch: sql`epoch + 1` })
        .returning('epoch')
        .executeTakeFirstOrThrow();
      const pinned = Number(lease.pinned && lease.used);
      await db.updateTable('leases').set({ holder, epoch, pinned }).where('deployment', '=', deployment).execute();
      return epoch;
    });
  }

  /** Forgets a lease under which nothing is on record. A first commit that comes too late is refused by the fence. */
  async forget(deployment: string, epoch: number): Promise<boolean> {
    return this.#db.transaction().execute(async (db) => {
      await fence(db, deployment, epoch, [], () => false);
      if ((await read(db, deployment))[0]?.used) return false;
      await db.deleteFrom('leases').where('deployment', '=', deployment).execute();
      return true;
    });
  }

  /** Others write to a shared database, so what was checked at the start may stop being true. */
  async #checkStore(): Promise<void> {
    const { rows } = await sql<{ id: string; format: string }>`
      select id, (select max(name) from kysely_migration) as format from identity`.execute(this.#db);
    refuseNewer(rows.map(({ format }) => format));
    if (rows[0]?.id !== this.#store)
      throw new BilletError('conflict', 'the database now holds another store; run "billet controller stop"');
  }
}

async function read(db: Database, deployment?: string): Promise<Lease[]> {
  const has = (table: 'deployments' | 'tombstones') =>
    sql<boolean>`exists (select 1 from ${sql.table(table)} own where own.deployment = leases.deployment)`;
  let query = db
    .selectFrom('leases')
    .leftJoin('controllers', 'controllers.name', 'leases.holder')
    .select(['deployment', 'holder', 'epoch', 'pinned', 'controllers.name as member'])
    .select(sql<boolean>`${has('deployments')} or ${has('tombstones')}`.as('used'))
    .orderBy('deployment');
  if (deployment !== undefined) query = query.where('deployment', '=', deployment);
  return (await query.execute()).map(({ member, pinned, used, ...rest }) => ({
    ...rest,
    pinned: Boolean(pinned),
    used: Boolean(used),
    holderAlive: member !== null,
  }));
}
