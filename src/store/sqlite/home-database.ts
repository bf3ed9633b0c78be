// Opens a home's own database. SQLite takes an empty or missing file for a new database, and deletes the log beside it.
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { sql } from 'kysely';
import type Libsql from 'libsql';
import { BilletError } from '../../model/errors.ts';
import type { Database } from '../schema.ts';
import { Store } from '../store.ts';
import { openSqlite } from './sqlite.ts';

const MAGIC = 'SQLite format 3\0';
/** The header's length, and the offsets of its fields. */
const HEADER = { length: 100, pageSize: 16, pages: 28 };

interface HomeFiles {
  path: string;
  hasLog: boolean;
  /** The secrets key is made only once the store is on disk, so a first start that was cut short leaves none. */
  hasKey: boolean;
}

function lengthInHeader(path: string): number {
  const header = Buffer.alloc(HEADER.length);
  const fd = openSync(path, 'r');
  try {
    readSync(fd, header);
  } finally {
    closeSync(fd);
  }
  // SQLite itself refuses what is not a database.
  if (header.toString('latin1', 0, MAGIC.length) !== MAGIC) return HEADER.length;
  return header.readUInt16BE(HEADER.pageSize) * header.readUInt32BE(HEADER.pages);
}

async function isIntact(db: Database): Promise<boolean> {
  const { rows } = await sql<{ quick_check: string }>`PRAGMA quick_check(1)`.execute(db);
  return rows[0]?.quick_check === 'ok';
}

/** Refuses, and leaves as it is, a database that has lost what it held. Makes one in a home that has never had one. */
export async function openHomeDatabase(Driver: typeof Libsql, { path, hasLog, hasKey }: HomeFiles): Promise<Database> {
  const refuse = (why: string): BilletError =>
    new BilletError(
      'conflict',
      `cannot use ${path}: ${why}; put it back, or run "billet controller restore FILE". To start afresh and forget every deployment, move ${dirname(path)} away`,
    );
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (!size && (hasKey || hasLog))
    throw refuse(`it is ${size === 0 ? 'empty' : 'missing'}, but this home has had a database`);
  if (!size) closeSync(openSync(path, 'a', 0o600));
  if (!hasKey) return openSqlite(Driver, path);

  const isShort = (size ?? 0) < lengthInHeader(path);
  if (isShort && !hasLog) throw refuse('it is truncated');
  // A refused database is not closed, since closing would move its log into it.
  const db = openSqlite(Driver, path);
  // A checkpoint that was cut short leaves a short file too, but then the log has the rest.
  if (isShort && !(await isIntact(db).catch(() => false))) throw refuse('it is truncated');
  if (!(await Store.idIn(db))) throw refuse('it holds nothing, but this home has had a database');
  return db;
}
