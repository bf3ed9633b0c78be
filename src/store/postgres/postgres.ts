import {
  CompiledQuery,
  type DatabaseConnection,
  type DatabaseMetadataOptions,
  type Driver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  type QueryResult,
  sql,
  type TableMetadata,
  type TransactionSettings,
} from 'kysely';
import { type ClientConfig, DatabaseError, Pool, type PoolClient, TypeOverrides, types } from 'pg';
import { BilletError, errnoOf, messageOf } from '../../model/errors.ts';
import type { Database } from '../schema.ts';
import { connectionString, describe } from './address.ts';

const POOL_SIZE = 8;
const CONNECT_TIMEOUT = 5000;
/** A query times out, since a network that drops packets closes no connection. */
const ANSWER_TIMEOUT = 15_000;

/** The server ends an idle transaction, which frees an evicted controller's locks if it could not be disconnected. */
const ABANDONED_AFTER = 30_000;

const ADVICE: [RegExp, string][] = [
  [/^53100/, 'make room on its disk, then try again'],
  [/^(28|3D)/, 'check BILLET_DATABASE_URL'],
  [/^(42501|3F)/, "make billet's user the owner of the database"],
  [/^25006/, 'BILLET_DATABASE_URL must lead to the primary'],
  [/^(08|25P03|40|53|55P03|57|58)/, 'try again once it is back'],
];

/**
 * The errors that waiting does not fix: a certificate or its file, a server without TLS, a password that is not given.
 */
const SETUP_FAULT = /certificate|, open '|sslmode|does not support SSL|SASL/;

/**
 * Turns the driver's error into a new one, since the driver's own may carry its connection, and with that the password.
 */
export function explain(error: unknown, url: string): Error {
  // Node gives no message when each of a name's addresses has refused.
  const why = messageOf(error) || String(errnoOf(error));
  if (!(error instanceof DatabaseError)) {
    const advice = SETUP_FAULT.test(why) ? 'check BILLET_DATABASE_URL' : 'try again once it is back';
    return new BilletError('unavailable', `cannot reach ${describe(url)}: ${why}; ${advice}`);
  }
  // PostgreSQL refuses to look for such a name, where SQLite would simply not find it.
  if (error.code === '22021') return new BilletError('invalid', 'cannot read the request: a name in it has a NUL');
  const [, advice] = ADVICE.find(([states]) => states.test(error.code ?? '')) ?? [];
  const message = `cannot use ${describe(url)}: ${why}`;
  return advice ? new BilletError('unavailable', `${message}; ${advice}`) : new Error(message);
}

export function clientConfig(url: string, client: string): ClientConfig {
  const numbers = new TypeOverrides();
  numbers.setTypeParser(types.builtins.INT8, Number);
  return {
    connectionString: connectionString(url, client),
    connectionTimeoutMillis: CONNECT_TIMEOUT,
    query_timeout: ANSWER_TIMEOUT,
    idle_in_transaction_session_timeout: ABANDONED_AFTER,
    keepAlive: true,
    types: numbers,
  };
}

class Connection implements DatabaseConnection {
  readonly #client: PoolClient;
  readonly #url: string;
  /** Set once the connection's state is unknown, so that it is not used again. */
  #broken: Error | undefined;

  constructor(client: PoolClient, url: string) {
    this.#client = client;
    this.#url = url;
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    if (this.#broken) throw this.#broken;
    try {
      const { rows, rowCount } = await this.#client.query(sql, [...parameters]);
      return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
    } catch (error) {
      const explained = explain(error, this.#url);
      if (!(error instanceof DatabaseError) || error.severity !== 'ERROR') this.#broken = explained;
      throw explained;
    }
  }

  /** Streams a query through a cursor, which works only inside a transaction. */
  async *streamQuery<Row>(query: CompiledQuery, size = 100): AsyncIterableIterator<QueryResult<Row>> {
    await this.executeQuery({ ...query, sql: `declare streamed no scroll cursor for ${query.sql}` });
    for (let more = true; more; ) {
      const result = await this.executeQuery<Row>(CompiledQuery.raw(`fetch ${size} from streamed`));
      more = result.rows.length === size;
      yield result;
    }
    await this.run('close streamed');
  }

  async run(text: string): Promise<void> {
    await this.executeQuery(CompiledQuery.raw(text));
  }

  release(): void {
    this.#client.release(this.#broken);
  }
}

/**
 * Replaces Kysely's driver, which lets the driver's errors through, and reports a failed rollback in place of its
 * cause.
 */
function driverFor(url: string, client: string): Driver {
  const pool = new Pool({ ...clientConfig(url, client), max: POOL_SIZE });
  // A connection that breaks between queries fails the next one.
  pool.on('error', () => {}).on('connect', (made) => made.on('error', () => {}));
  return {
    init: async () => {},
    async acquireConnection() {
      try {
        return new Connection(await pool.connect(), url);
      } catch (error) {
        throw explain(error, url);
      }
    },
    // The fence counts on each statement seeing what was committed before it, whatever the server's default is.
    beginTransaction: (connection: Connection, { isolationLevel = 'read committed' }: TransactionSettings) =>
      connection.run(`begin isolation level ${isolationLevel}`),
    commitTransaction: (connection: Connection) => connection.run('commit'),
    rollbackTransaction: (connection: Connection) => connection.run('rollback').catch(() => {}),
    releaseConnection: async (connection: Connection) => connection.release(),
    destroy: () => pool.end(),
  };
}

/**
 * Looks only at the current schema. Other schemas are not billet's to back up, and another store's migrations are not
 * this one's.
 */
class OwnSchema extends PostgresIntrospector {
  readonly #db: Database;

  constructor(db: Database) {
    super(db);
    this.#db = db;
  }

  override async getTables(options?: DatabaseMetadataOptions): Promise<TableMetadata[]> {
    const { rows } = await sql<{ name: string }>`select current_schema() as name`.execute(this.#db);
    return (await super.getTables(options)).filter(({ schema, isView }) => schema === rows[0]?.name && !isView);
  }
}

export function openPostgres(url: string, client: string): Database {
  return new Kysely({
    dialect: {
      createDriver: () => driverFor(url, client),
      createAdapter: () => new PostgresAdapter(),
      createQueryCompiler: () => new PostgresQueryCompiler(),
      createIntrospector: (db) => new OwnSchema(db),
    },
  });
}

/** Ends a client's connections. A client that froze in a transaction would otherwise keep its locks. */
export async function disconnect(db: Database, client: string): Promise<void> {
  await sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where application_name = ${client} and datname = current_database() and usename = current_user
      and pid <> pg_backend_pid()`.execute(db);
}
