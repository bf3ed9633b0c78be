// `controller backup` and `controller restore`. They open the database themselves, so they work when no controller can.
import { createHash } from 'node:crypto';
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
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline as connect } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';
import { type BackupHeader, dump, load } from '../../store/backup.ts';
import type { Database } from '../../store/schema.ts';
import { flushLog, openSqlite } from '../../store/sqlite.ts';
import { Store } from '../../store/store.ts';
import { replaceFile, syncPath } from '../../system/files.ts';
import { tryLock } from '../../system/lock.ts';
import { confirm } from '../confirm.ts';
import { ownControllerFolder, stopController } from '../controller-process.ts';
import type { JsonFlags } from '../flags.ts';
import { print, printJson } from '../output.ts';

const DATABASE = 'billet.db';
const KEY = 'secrets.key';
const SQLITE_FILES = ['', '-wal', '-shm'];

async function using<T>(path: string, work: (db: Database) => Promise<T>): Promise<T> {
  const db = openSqlite(createRequire(__filename)('libsql'), path);
  return work(db).finally(() => db.destroy());
}

function fingerprintOf(key: Buffer): string {
  return createHash('sha256').update(key).digest('hex');
}

export async function backup(file: string, { json }: JsonFlags): Promise<void> {
  const folder = ownControllerFolder();
  if (!existsSync(join(folder, DATABASE)))
    throw new BilletError('not-found', `there is nothing to back up in ${folder}`);
  const key = { path: join(folder, KEY), fingerprint: fingerprintOf(readFileSync(join(folder, KEY))) };
  const partial = `${file}.${process.pid}.partial`;
  try {
    await using(join(folder, DATABASE), (db) =>
      dump(db, key, (lines) =>
        pipeline(lines, createGzip({ level: 1 }), createWriteStream(partial, { mode: 0o600, flags: 'wx' })),
      ),
    );
    syncPath(partial);
    renameSync(partial, file);
    syncPath(dirname(file));
  } catch (error) {
    rmSync(partial, { force: true });
    throw new BilletError('failed', `cannot write the backup ${file}: ${messageOf(error)}`);
  }
  if (json) printJson({ file: resolve(file), key: key.path });
  else
    print(
      `Wrote ${file}. The secrets key is not in it, and a restore needs it: keep a copy of ${key.path}, apart from the backup.`,
    );
}

export async function restore(file: string, flags: JsonFlags & { key?: string; yes?: boolean }): Promise<void> {
  const folder = ownControllerFolder();
  mkdirSync(dirname(folder), { recursive: true });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // Built beside the database in use, which is not touched until the whole backup has been read.
  const staged = join(folder, `restore.${process.pid}.db`);
  writeFileSync(staged, '', { mode: 0o600 });
  try {
    const header = await using(staged, (db) => read(file, db));
    const key = readKey(header, flags.key, folder);
    const present = await deploymentsIn(join(folder, DATABASE));
    if (present.length > 0 && !flags.yes)
      await confirm(`this would replace what this home knows of ${present.join(', ')}`);

    // While this process holds the lock, no command can start a controller on half of the files.
    while (!tryLock(folder)) await stopController();
    const earlier = join(folder, `before-restore.${Date.now()}`);
    for (const name of [KEY, ...SQLITE_FILES.map((suffix) => DATABASE + suffix)]) {
      if (!existsSync(join(folder, name))) continue;
      mkdirSync(earlier, { recursive: true });
      renameSync(join(folder, name), join(earlier, name));
    }
    replaceFile(join(folder, KEY), key);
    renameSync(staged, join(folder, DATABASE));
    syncPath(folder);
    if (flags.json) printJson({ deployments: header.deployments });
    else
      print(`Restored ${header.deployments.join(', ') || 'no deployments'}. The next command takes over the machines.`);
  } finally {
    for (const suffix of SQLITE_FILES) rmSync(staged + suffix, { force: true });
  }
}

/** A database that cannot be read is the usual reason for a restore. It is set aside like any other. */
async function deploymentsIn(path: string): Promise<string[]> {
  if (!existsSync(path)) return [];
  return using(path, async (db) => (await Store.open(db)).deploymentNames()).catch(() => []);
}

async function read(file: string, db: Database): Promise<BackupHeader> {
  try {
    const input = connect(createReadStream(file), createGunzip(), () => {});
    const header = await load(db, createInterface({ input })[Symbol.asyncIterator](), Date.now());
    await flushLog(db);
    return header;
  } catch (error) {
    const why = isBilletError(error) ? error.message : `it is damaged, or not a backup (${messageOf(error)})`;
    throw new BilletError('invalid', `cannot restore ${file}: ${existsSync(file) ? why : 'there is no such file'}`);
  }
}

function readKey({ key }: BackupHeader, given: string | undefined, folder: string): Buffer {
  for (const path of given ? [given] : [key.path, join(folder, KEY)]) {
    const bytes = existsSync(path) ? readFileSync(path) : undefined;
    if (bytes && fingerprintOf(bytes) === key.fingerprint) return bytes;
  }
  const found = given ? `${given} is not that key` : 'it is not there now';
  throw new BilletError(
    'not-found',
    `cannot restore: the backup needs the secrets key that was at ${key.path}, and ${found}; name a copy with --key`,
  );
}
