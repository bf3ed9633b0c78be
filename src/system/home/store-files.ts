// The files of a controller's store, and what can be learned from them without opening the database.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

export function sqlitePath(directory: string): string {
  return join(directory, 'billet.db');
}

/** `hasLog`: the write-ahead log may hold commits that the database's own file lacks. */
export function sqliteFiles(directory: string): { path: string; hasLog: boolean; hasKey: boolean } {
  const path = sqlitePath(directory);
  const logSize = statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0;
  return { path, hasLog: logSize > 0, hasKey: existsSync(keyPath(directory)) };
}

export function keyPath(directory: string): string {
  return join(directory, 'secrets.key');
}

/** A hash of the key file, without surrounding space, so that a copy that has gained a line break still matches. */
export function keyFingerprint(path: string): string | undefined {
  return existsSync(path) ? createHash('sha256').update(readFileSync(path, 'utf8').trim()).digest('hex') : undefined;
}

/**
 * The controller's name, derived from its host and directory. A home that is recreated in the same place gets the same
 * name.
 */
export function controllerName(directory: string): string {
  const machine = existsSync('/etc/machine-id') ? readFileSync('/etc/machine-id', 'utf8') : '';
  const place = createHash('sha256').update(`${machine} ${hostname()} ${directory}`).digest('hex').slice(0, 8);
  return `${hostname()
    .replace(/[^\w-].*/, '')
    .slice(0, 40)}-${place}`;
}
