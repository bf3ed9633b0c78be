// Puts a path back as it was before billet changed it, unless that could lose something.
import { closeSync, openSync, renameSync, rmdirSync, type Stats, symlinkSync, unlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { contentAt, writeContent } from '../disk/content.ts';
import { Directory, openDirectory, setPermissions } from '../disk/directory.ts';
import { explain } from '../disk/errors.ts';
import { followToDirectory } from '../disk/follow-links.ts';
import { entryName } from '../disk/paths.ts';
import { fingerprintAt } from '../inventory/originals.ts';
import {
  ABSENT,
  type Access,
  DIRECTORY,
  NOT_SAVED,
  type Original,
  type PathRecord,
  UNKNOWN,
} from '../inventory/records.ts';
import type { RunContext } from '../resource/run-context.ts';
import { restoreAccess } from './access.ts';
import type { REASONS, Undoing } from './undoing.ts';

interface Place {
  directory: Directory;
  name: string;
  stats: Stats | undefined;
}

/** Opens the directory that holds a path. Another user may have put a link on the way since billet wrote there. */
export function openParent(path: string, context: RunContext): Directory | undefined {
  return context.isInUnit(path) ? openDirectory(context, dirname(path)) : followToDirectory(dirname(path));
}

/**
 * Undoes records in the reverse of the order of their making: what billet made goes from the inside out, and what it
 * removed comes back from the outside in.
 */
export async function undoPaths(records: PathRecord[], undoing: Undoing): Promise<void> {
  const sorted = records.toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const isRemoval = ({ written }: PathRecord): boolean => written.at(-1) === ABSENT;
  for (const { key } of [...sorted.filter((each) => !isRemoval(each)).reverse(), ...sorted.filter(isRemoval)]) {
    await undoing.context.yieldIfDue();
    const record = undoing.inventory.path(key);
    if (record) await undoPath(record, undoing);
  }
  for (const parent of new Set(sorted.map(({ key }) => dirname(key)).reverse())) await releaseHolders(parent, undoing);
}

/** Undoes what was made at or above a path only to hold other things, as far up as nothing needs it now. */
export async function releaseHolders(from: string, undoing: Undoing): Promise<void> {
  const { inventory } = undoing;
  for (let path = from; path !== '/'; path = dirname(path)) {
    const record = inventory.path(path);
    if (!record) continue;
    if (record.claim !== undefined || inventory.declaredAt(path).length > 0) return;
    await undoPath(record, undoing);
    if (inventory.path(path)) return;
  }
}

/** Whether the directory with which an entry was removed is still gone. A link may have taken its place. */
export function lacksDirectory({ removedWith }: PathRecord): boolean {
  return removedWith !== undefined && !new Directory(dirname(removedWith)).stat(entryName(removedWith))?.isDirectory();
}

async function undoPath(record: PathRecord, undoing: Undoing): Promise<void> {
  const { key: path } = record;
  const { inventory, context } = undoing;
  if (undoing.handOver({ key: `file:${path}`, covers: 'entry', path }, record)) {
    if (record.claim !== undefined) undoing.keep(context.shortPath(path), 'shared');
    return;
  }
  let directory: Directory | undefined;
  try {
    directory = lacksDirectory(record) ? undefined : openParent(path, context);
    const name = entryName(path);
    const why = directory && (await restore(record, { directory, name, stats: directory.stat(name) }, undoing));
    if (why && why !== 'needed' && record.claim !== undefined) undoing.keep(context.shortPath(path), why);

    // What holds other things can still go with the last of them.
    const isHolder = why === 'needed' || why === 'notEmpty' || (why === 'changed' && inventory.isEdited(path));
    if (!isHolder) inventory.forget(path);
    else if (record.claim !== undefined) inventory.put({ ...record, claim: undefined, access: undefined });
  } catch (error) {
    throw explain(error, `undo the change to ${path}`);
  } finally {
    directory?.close();
  }
}

/** Returns why the entry stays, if it does. A directory that holds what is still declared is `needed`. */
async function restore(
  record: PathRecord,
  place: Place,
  undoing: Undoing,
): Promise<keyof typeof REASONS | 'needed' | undefined> {
  const { key: path, original } = record;
  const { directory, name, stats } = place;
  const { inventory, context, evaluation } = undoing;
  const found = original && (await fingerprintAt(directory, name, context));
  if (!original || found === original.fingerprint) return void (await restoreAccess(record, directory, name, undoing));
  if (found === DIRECTORY && inventory.declaresBelow(path)) {
    await restoreAccess(record, directory, name, undoing);
    return 'needed';
  }
  if (original.fingerprint === UNKNOWN) return stats && 'unknown';
  if (!record.written.includes(found as string)) return stats && 'changed';
  if (stats?.isFile() && undoing.isOpenForWriting(stats)) return 'open';
  if (found === DIRECTORY && (await directory.within(name, async (inside) => inside.list().length > 0)))
    return 'notEmpty';
  if (!(await hasCopy(original, undoing))) {
    evaluation.kept.push({
      message: `${context.shortPath(path)} is not put back, since billet has no copy of it`,
      isExpected: false,
    });
    return undefined;
  }

  // The entry is looked at again just before it goes, since the service may have written to it meanwhile.
  const checkUnchanged = (): void => {
    const now = directory.stat(name);
    if (now?.ino !== stats?.ino || now?.ctimeMs !== stats?.ctimeMs) throw new Error(`${path} has just been changed`);
  };
  const verb = original.fingerprint === ABSENT ? 'remove' : 'put back';
  await evaluation.change(`${verb} ${context.shortPath(path)}`, async () => {
    if (original.fingerprint === ABSENT) {
      checkUnchanged();
      remove(place);
    } else {
      if (stats && !record.written.includes(ABSENT)) inventory.put({ ...record, written: [ABSENT, ...record.written] });
      await putBack(original, place, checkUnchanged, undoing);
    }
    context.fsyncs.add(path, (directory.stat('.') as Stats).dev);
  });
  return undefined;
}

/** Whether an original can be put back. A power cut may have spoilt its copy. */
async function hasCopy({ fingerprint, copy }: Original, { inventory, context }: Undoing): Promise<boolean> {
  if (copy === undefined) return fingerprint !== NOT_SAVED;
  return (await fingerprintAt(new Directory(inventory.layout.originals), copy, context)) === fingerprint;
}

function remove({ directory, name, stats }: Place): void {
  if (stats?.isDirectory()) rmdirSync(directory.at(name));
  else unlinkSync(directory.at(name));
}

async function putBack(original: Original, place: Place, check: () => void, undoing: Undoing): Promise<void> {
  const { directory, name, stats } = place;
  const { fingerprint, copy } = original;
  // Only root can give a file to another user.
  const access = process.geteuid?.() === 0 ? { ...original.access } : { mode: original.access?.mode };
  const temporary = await directory.temporaryName(undoing.context);
  try {
    if (fingerprint === DIRECTORY) directory.makeDirectory(temporary, access);
    else if (copy) await writeCopy(copy, directory.at(temporary), access, undoing);
    else {
      symlinkSync(fingerprint.slice('link '.length), directory.at(temporary));
      directory.setPermissions(temporary, access);
    }
    check();
    if (stats && (stats.isDirectory() || fingerprint === DIRECTORY)) remove(place);
    renameSync(directory.at(temporary), directory.at(name));
  } catch (error) {
    await directory.remove(temporary);
    throw error;
  }
}

async function writeCopy(copy: string, path: string, access: Access, { inventory, context }: Undoing): Promise<void> {
  const originals = new Directory(inventory.layout.originals);
  const fd = openSync(path, 'wx', 0o600);
  try {
    await writeContent(fd, contentAt(originals, copy, originals.stat(copy)?.size ?? 0), context);
    setPermissions(fd, access);
  } finally {
    closeSync(fd);
  }
}
