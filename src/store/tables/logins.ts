import type { Database } from '../schema.ts';

/** A plan logs in before any machine is on record, so an unused login is kept this long. */
const GRACE = 3_600_000;

/**
 * The keys and settings that logged in to each listed host. They are sealed and shared, so any controller can log in.
 */
export class Logins {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  async get(host: string, key: string): Promise<string[]> {
    const rows = await this.#db
      .selectFrom('logins')
      .select('sealed')
      .where('host', '=', host)
      .where('key', '=', key)
      .execute();
    return rows.map(({ sealed }) => sealed);
  }

  /** Each `source` keeps a value of its own under a key. */
  async put(login: { host: string; key: string; source: string; sealed: string }, now: number): Promise<void> {
    const row = { ...login, touched_at: now };
    await this.#db
      .insertInto('logins')
      .values(row)
      .onConflict((conflict) => conflict.columns(['host', 'key', 'source']).doUpdateSet(row))
      .execute();
  }

  async prune(hostsInUse: Set<string | undefined>, now: number): Promise<void> {
    const old = await this.#db
      .selectFrom('logins')
      .select('host')
      .distinct()
      .where('touched_at', '<', now - GRACE)
      .execute();
    for (const { host } of old.filter((row) => !hostsInUse.has(row.host)))
      await this.#db
        .deleteFrom('logins')
        .where('host', '=', host)
        .where('touched_at', '<', now - GRACE)
        .execute();
  }
}
