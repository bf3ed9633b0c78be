// `controller backup` and `controller restore`. They open the database themselves, so they work when no controller can.

import {
  createReadStream,
  createWriteStream,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { pipeline as connect } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { BilletError, isBilletError, messageOf } from '../../../model/errors.ts';
import { LOCATION_TYPES } from '../../../providers/location-types.ts';
import { type BackupHeader, dump, load, readHeader } from '../../../store/backup.ts';
import { checkStandsAlone, describe } from '../../../store/postgres/address.ts';
import type { Database } from '../../../store/schema.ts';
import { flushLog } from '../../../store/sqlite/sqlite.ts';
import { Store } from '../../../store/store.ts';
import { replaceFile, syncPath } from '../../../system/files/files.ts';
import { tryLock } from '../../../system/files/lock.ts';
import { membershipFile } from '../../../system/home/membership.ts';
import { controllerName, keyFingerprint, keyPath, sqlitePath } from '../../../system/home/store-files.ts';
import { ownControllerDirectory, stopController } from '../../client/controller-process.ts';
import { type DatabaseAddress, deploymentsIn, makeControllerDirectory, withDatabase } from '../../client/databases.ts';
import { confirm } from '../../confirm.ts';
import type { JsonFlags } from '../../flags.ts';
import { print, printJson } from '../../output.ts';

type RestoreFlags = JsonFlags & { key?: string; yes?: boolean };

const SQLITE_FILES = ['', '-wal', '-shm'];

/**
 * The database to back up. A home on SQLite is backed up whatever BILLET_DATABASE_URL says, since a backup is the first
 * step of moving to PostgreSQL.
 */
function sourceOf(directory: string): DatabaseAddress {
  const known = membershipFile(directory).read();
  if (!known && existsSync(sqlitePath(directory))) return { directory };
  const url = process.env.BILLET_DATABASE_URL || known?.url;
  if (url) return { url };
  throw new BilletError('not-found', `there is nothing to back up in ${directory}`);
}

export async function backup(file: string, { json }: JsonFlags): Promise<void> {
  const directory = ownControllerDirectory();
  const source = sourceOf(directory);
  const path = keyPath(directory);
  const partial = `${file}.${process.pid}.partial`;
  try {
    await withDatabase(source, async (db) => {
      if (!(await Store.idIn(db))) throw new BilletError('not-found', 'the database holds no store');
      const { key_fingerprint: recorded } = await db.selectFrom('identity').selectAll().executeTakeFirstOrThrow();
      // 0.1.0 recorded none in SQLite.
      const fingerprint = recorded ?? keyFingerprint(path);
      if (!fingerprint) throw new BilletError('not-found', `there is no secrets key at ${path}`);
      await dump(db, { path, fingerprint }, (lines) =>
        pipeline(lines, createGzip({ level: 1 }), createWriteStream(partial, { mode: 0o600, flags: 'wx' })),
      );
    });
    syncPath(partial);
    renameSync(partial, file);
    syncPath(dirname(file));
  } catch (error) {
    rmSync(partial, { force: true });
    throw new BilletError('failed', `cannot write the backup ${file}: ${messageOf(error)}`);
  }
  if (json) printJson({ file: resolve(file), key: path });
  else
    print(
      `Wrote ${file}. The secrets key is not in it, and a restore needs it: keep a copy of ${path}, apart from the backup.`,
    );
}

export async function restore(file: string, flags: RestoreFlags): Promise<void> {
  const directory = ownControllerDirectory();
  const header = await readBackup(file, readHeader);
  const key = readKey(header, flags.key, directory);
  const fill = (db: Database, leaseHolder?: string): Promise<void> =>
    readBackup(file, async (lines) =>
      load(db, await readHeader(lines), lines, { leaseHolder, now: Date.now(), pinsLease: LOCATION_TYPES.pinsLease }),
    );
  makeControllerDirectory(directory);
  const url = process.env.BILLET_DATABASE_URL || membershipFile(directory).read()?.url;
  await (url ? intoPostgres(url, { directory, key, fill }, flags) : intoSqlite({ directory, key, fill }, flags));
  if (flags.json) printJson({ deployments: header.deployments });
  else
    print(`Restored ${header.deployments.join(', ') || 'no deployments'}. The next command takes over the machines.`);
}

interface Restore {
  directory: string;
  key: Buffer;
  fill(db: Database, leaseHolder?: string): Promise<void>;
}

async function intoSqlite({ directory, key, fill }: Restore, flags: RestoreFlags): Promise<void> {
  // The new database is built beside the old, which is not touched until the whole backup has been read.
  const staged = join(directory, `restore.${process.pid}.db`);
  writeFileSync(staged, '', { mode: 0o600 });
  try {
    await withDatabase({ path: staged }, (db) => fill(db).then(() => flushLog(db)));
    await confirmReplacement(directory, flags);
    await setStoreAside(directory, key);
    renameSync(staged, sqlitePath(directory));
    syncPath(directory);
  } finally {
    for (const suffix of SQLITE_FILES) rmSync(staged + suffix, { force: true });
  }
}

/**
 * Restores into an empty database only: existing tables cannot be set aside, and other controllers may be using them.
 */
async function intoPostgres(url: string, { directory, key, fill }: Restore, flags: RestoreFlags): Promise<void> {
  checkStandsAlone(url, process.env);
  const file = membershipFile(directory);
  const name = file.read()?.name ?? controllerName(directory);
  const store = await withDatabase({ url }, async (db) => {
    if ((await db.introspection.getTables()).length > 0)
      throw new BilletError(
        'conflict',
        `cannot restore into ${describe(url)}: it has tables; create an empty database`,
      );
    await confirmReplacement(directory, flags, url);
    await fill(db, name);
    return (await Store.open(db)).identity.id;
  });
  await setStoreAside(directory, key);
  file.write({ url, store, name });
}

/**
 * Asks before the home's store is replaced. An unreadable database is the usual reason for a restore, so it is set
 * aside without an error.
 */
async function confirmReplacement(directory: string, { yes }: RestoreFlags, url?: string): Promise<void> {
  const known = membershipFile(directory).read();
  if (known && known.url !== url && !yes) await confirm(`this would take this home out of ${describe(known.url)}`);
  const present = await deploymentsIn(directory).catch(() => []);
  if (present.length > 0 && !yes) await confirm(`this would replace what this home knows of ${present.join(', ')}`);
}

/** Stops the controller, sets the home's store aside, and puts the key in place. */
async function setStoreAside(directory: string, key: Buffer): Promise<void> {
  // While this process holds the lock, no command can start a controller on half of the files.
  while (!tryLock(directory)) await stopController();
  const earlier = join(directory, `before-restore.${Date.now()}`);
  const database = SQLITE_FILES.map((suffix) => sqlitePath(directory) + suffix);
  for (const path of [keyPath(directory), membershipFile(directory).path, ...database]) {
    if (!existsSync(path)) continue;
    mkdirSync(earlier, { recursive: true });
    renameSync(path, join(earlier, basename(path)));
  }
  replaceFile(keyPath(directory), key);
}

async function readBackup<T>(file: string, use: (lines: AsyncIterableIterator<string>) => Promise<T>): Promise<T> {
  const input = connect(createReadStream(file), createGunzip(), () => {});
  try {
    return await use(linesIn(input.setEncoding('utf8')));
  } catch (error) {
    const why = isBilletError(error) ? error.message : `it is damaged, or not a backup (${messageOf(error)})`;
    throw new BilletError('invalid', `cannot restore ${file}: ${existsSync(file) ? why : 'there is no such file'}`);
  } finally {
    input.destroy();
  }
}

/** Splits text into lines. Node 24's readline would also end a line at U+2028, in the middle of a JSON string. */
async function* linesIn(texts: AsyncIterable<string>): AsyncGenerator<string> {
  let rest = '';
  for await (const text of texts) {
    const lines = text.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* lines;
  }
  if (rest) yield rest;
}

function readKey({ key }: BackupHeader, given: string | undefined, directory: string): Buffer {
  const path = (given ? [given] : [key.path, keyPath(directory)]).find(
    (one) => keyFingerprint(one) === key.fingerprint,
  );
  if (path) return readFileSync(path);
  const found = given ? `${given} is not that key` : 'it is not there now';
  throw new BilletError(
    'not-found',
    `cannot restore: the backup needs the secrets key that was at ${key.path}, and ${found}; name a copy with --key`,
  );
}
