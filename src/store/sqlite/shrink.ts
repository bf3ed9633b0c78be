// Gives the free pages of a SQLite file back to its disk.
import { statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { sql } from 'kysely';
import { BilletError } from '../../model/errors.ts';
import type { Database } from '../schema.ts';

/** libsql's promise API, which works off the event loop. */
export type AsyncDriver = new (path: string) => { exec(statements: string): Promise<unknown>; close(): void };

/** Commits wait for one step at most, and the write-ahead log needs room for one step. */
const PAGES_PER_STEP = 512;
/** A rewrite holds up commits for as long as it takes, so it must gain at least this share of the file. */
const LEAST_GAIN = 0.25;
/** A rewrite copies the data twice, to a temporary file and to the log. The third part is left for others. */
const ROOM_FACTOR = 3;
const CHECKPOINT = 'PRAGMA wal_checkpoint(TRUNCATE)';

interface Usage {
  pageSize: number;
  pages: number;
  free: number;
  /** 0 in a file that was made without `auto_vacuum`. Only a rewrite can change that. */
  autoVacuum: number;
}

async function usageOf(db: Database): Promise<Usage> {
  const read = async (name: string): Promise<number> =>
    Number((await sql<Record<string, number>>`PRAGMA ${sql.raw(name)}`.execute(db)).rows[0]?.[name]);
  return {
    pageSize: await read('page_size'),
    pages: await read('page_count'),
    free: await read('freelist_count'),
    autoVacuum: await read('auto_vacuum'),
  };
}

function roomIn(directory: string): number {
  const { bavail, bsize } = statfsSync(directory);
  return bavail * bsize;
}

/** `db` is this process's open connection to the file at `path`. */
export async function shrinkSqlite(Driver: AsyncDriver, db: Database, path: string, room = roomIn): Promise<void> {
  const { pageSize, pages, free, autoVacuum } = await usageOf(db);
  if (free === 0 || (!autoVacuum && free < pages * LEAST_GAIN)) return;
  const directory = dirname(path);
  const needed = (pages - free) * pageSize * ROOM_FACTOR;
  if (!autoVacuum && room(directory) < needed) {
    const megabytes = Math.ceil(needed / 2 ** 20);
    throw new BilletError('unavailable', `cannot shrink ${path}: that needs ${megabytes} MB free on its disk, once`);
  }

  const worker = new Driver(path);
  // Holding `db` makes its queries queue. Otherwise they would wait for the lock, and block the event loop.
  const step = (statements: string): Promise<unknown> => db.connection().execute(() => worker.exec(statements));
  try {
    await step(`PRAGMA busy_timeout = 200; PRAGMA synchronous = FULL; ${CHECKPOINT}`);
    if (autoVacuum) {
      for (let left = free; left > 0; left -= PAGES_PER_STEP)
        await step(`PRAGMA incremental_vacuum(${PAGES_PER_STEP}); PRAGMA wal_checkpoint(PASSIVE)`);
    } else {
      // By default the temporary copy is in memory.
      const onDisk = `PRAGMA temp_store = FILE; PRAGMA temp_store_directory = '${directory.replaceAll("'", "''")}'`;
      await step(`${onDisk}; PRAGMA auto_vacuum = INCREMENTAL; VACUUM`);
    }
    await step(CHECKPOINT);
  } finally {
    worker.close();
  }
}
