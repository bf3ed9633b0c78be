import { statSync } from 'node:fs';
import {
  type DialectAdapter,
  Kysely,
  SqliteAdapter,
  type SqliteDatabase,
  SqliteDialect,
  type SqliteStatement,
  sql,
} from 'kysely';
import type Libsql from 'libsql';
import { BilletError, errnoOf, messageOf } from '../../model/errors.ts';
import type { Database } from '../schema.ts';

/**
 * Statements up to this length are cached, since preparing costs more than running. Of longer ones, only the last is.
 */
const LONGEST_KEPT = 600;

/** Runs migrations in a transaction. Kysely would otherwise leave a failed migration half applied. */
class TransactionalAdapter extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

class Dialect extends SqliteDialect {
  override createAdapter(): DialectAdapter {
    return new TransactionalAdapter();
  }
}

/** The driver is an argument because it is a native addon, which stays in the installed package. */
export function openSqlite(Driver: typeof Libsql, path: string): Database {
  const prepared = new Map<string, SqliteStatement>();
  let lastLong = '';
  const guard = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      // A statement that has failed is not reset, and may still hold a lock.
      prepared.clear();
      throw explain(error, path);
    }
  };
  const connection = guard(() => new Driver(path));
  // `auto_vacuum` can be chosen only before the first write, and lets the file shrink in small steps.
  if (!statSync(path, { throwIfNoEntry: false })?.size)
    guard(() => connection.exec('PRAGMA auto_vacuum = INCREMENTAL'));
  guard(() => connection.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA busy_timeout = 5000'));

  const prepare = (text: string): SqliteStatement => {
    const statement = guard(() => connection.prepare(text));
    // libsql aborts the process on a boolean, or on a buffer that is not in an array.
    const bind = (values: readonly unknown[]): unknown[] => values.map((v) => (typeof v === 'boolean' ? Number(v) : v));
    return {
      reader: statement.columns().length > 0,
      all: (values) => guard(() => statement.all(bind(values))),
      run: (values) => guard(() => statement.run(bind(values))),
      iterate: (values) => guard(() => statement.iterate(bind(values))),
    };
  };
  const database: SqliteDatabase = {
    close() {
      prepared.clear();
      try {
        // SQLite would checkpoint as it closes, but libsql keeps it open until every statement has been collected.
        if (connection.inTransaction) connection.exec('ROLLBACK');
        connection.exec('PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)');
      } catch {
        // On a full disk the log stays, and nothing is lost.
      }
      connection.close();
    },
    prepare(asked) {
      // SQLite rolls back by itself on a full disk, and a second rollback's error would hide that cause.
      const text = asked === 'rollback' && !connection.inTransaction ? 'select 1' : asked;
      const statement = prepared.get(text) ?? prepare(text);
      if (text.length > LONGEST_KEPT) {
        prepared.delete(lastLong);
        lastLong = text;
      }
      prepared.set(text, statement);
      return statement;
    },
  };
  return new Kysely({ dialect: new Dialect({ database }) });
}

/** Moves the write-ahead log into the database's own file, which can then be renamed alone. */
export async function flushLog(db: Database): Promise<void> {
  await sql`PRAGMA wal_checkpoint(TRUNCATE)`.execute(db);
}

function explain(error: unknown, path: string): unknown {
  const code = errnoOf(error) ?? '';
  if (/^SQLITE_(FULL|IOERR)/.test(code)) {
    return new BilletError(
      'unavailable',
      `cannot write ${path}: ${messageOf(error)}; make room on its disk, then try again`,
    );
  }
  if (/^SQLITE_(NOTADB|CORRUPT)/.test(code)) {
    return new BilletError(
      'unavailable',
      `cannot use ${path}: ${messageOf(error)}; put it back, or run "billet controller restore FILE"`,
    );
  }
  if (/^SQLITE_(READONLY|CANTOPEN)/.test(code)) {
    return new BilletError('unavailable', `cannot use ${path}: ${messageOf(error)}`);
  }
  return error;
}
