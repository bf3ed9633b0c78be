import { createHash, randomBytes } from 'node:crypto';
import type { Caller, TokenSummary } from '../../model/api/access.ts';
import { BilletError } from '../../model/errors.ts';
import type { Database } from '../schema.ts';

export const SESSION_LIFETIME = 7 * 86_400_000;
const LIFETIMES = { token: undefined, link: 600_000, session: SESSION_LIFETIME };

/** A `link` opens the console once, and is traded for a `session`. Both bear the name of whoever asked. */
export type TokenKind = keyof typeof LIFETIMES;

/** Tokens are random and long, so a fast hash is enough. */
function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}

/** The tokens that let a caller in over TCP. Only their hashes are kept. */
export class Tokens {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Creates a token and returns its secret, which cannot be had again. */
  async issue(kind: TokenKind, { name, role }: Caller, now: number): Promise<string> {
    const secret = `billet_${randomBytes(24).toString('base64url')}`;
    const [hash, lifetime] = [hashOf(secret), LIFETIMES[kind]];
    await this.#db.deleteFrom('tokens').where('expires_at', '<=', now).execute();
    const row = { hash, kind, name, role, created_at: now, expires_at: lifetime ? now + lifetime : null };
    const made = await this.#db
      .insertInto('tokens')
      .values({ id: kind === 'token' ? name : hash, ...row })
      .onConflict((conflict) => conflict.doNothing())
      .returning('id')
      .executeTakeFirst();
    if (made) return secret;
    throw new BilletError('conflict', `there is a token "${name}" already; revoke it, or take another name`);
  }

  async find(kind: TokenKind, secret: string, now: number): Promise<Caller | undefined> {
    const row = await this.#db
      .selectFrom('tokens')
      .select(['name', 'role', 'expires_at'])
      .where('hash', '=', hashOf(secret))
      .where('kind', '=', kind)
      .executeTakeFirst();
    return row && Number(row.expires_at ?? Infinity) > now ? { name: row.name, role: row.role } : undefined;
  }

  /** Uses up a token. Of several calls with one secret, only one returns true. */
  async spend(kind: TokenKind, secret: string): Promise<boolean> {
    const spent = this.#db.deleteFrom('tokens').where('hash', '=', hashOf(secret)).where('kind', '=', kind);
    return (await spent.returning('id').execute()).length > 0;
  }

  async list(): Promise<TokenSummary[]> {
    const rows = await this.#db.selectFrom('tokens').selectAll().where('kind', '=', 'token').orderBy('name').execute();
    return rows.map(({ name, role, created_at }) => ({ name, role, createdAt: Number(created_at) }));
  }

  /** Revokes a token, with the links and sessions that were made with it. */
  async revoke(name: string): Promise<void> {
    const gone = await this.#db.deleteFrom('tokens').where('name', '=', name).returning('id').execute();
    if (gone.length === 0)
      throw new BilletError('not-found', `there is no token "${name}"; "billet token list" shows them`);
  }
}
