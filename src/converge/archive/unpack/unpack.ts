import { closeSync, futimesSync, linkSync, openSync, symlinkSync, unlinkSync, writeFileSync } from 'node:fs';
import type { Ownership } from '../../disk/directory.ts';
import { type Directory, setPermissions } from '../../disk/directory.ts';
import type { RunContext } from '../../resource/run-context.ts';
import type { ArchiveEntry } from './archive-entry.ts';

/** Nothing unpacked is set-id, or open to writing by anyone but its owner. */
const SAFE_BITS = 0o755;

/** Splits a member's path and drops `strip` components. As with tar, a leading `.` counts as a component. */
function stepsOf(path: string, strip: number): string[] {
  const steps = path.split('/');
  if (path.startsWith('/') || steps.includes('..')) throw new Error(`its member "${path}" leads out of the directory`);
  return steps
    .filter(Boolean)
    .slice(strip)
    .filter((step) => step !== '.');
}

/**
 * Writes entries into an empty directory that nobody else can enter, and returns the paths that it created. Links are
 * kept as they are, but nothing is ever written through a link.
 */
export async function unpack(
  entries: Iterable<ArchiveEntry> | AsyncIterable<ArchiveEntry>,
  into: Directory,
  { strip, ownership, context }: { strip: number; ownership: Ownership; context: RunContext },
): Promise<string[]> {
  const made = new Map<string, ArchiveEntry['kind']>();

  function makeDirectories(steps: string[], member: string): void {
    let path = '';
    for (const step of steps) {
      path = path ? `${path}/${step}` : step;
      const kind = made.get(path);
      if (kind && kind !== 'directory') throw new Error(`its member "${member}" goes through the ${kind} "${path}"`);
      if (!kind) into.makeDirectory(path, ownership);
      made.set(path, 'directory');
    }
  }

  async function writeFile(path: string, entry: ArchiveEntry & { kind: 'file' }): Promise<void> {
    const fd = openSync(into.at(path), 'wx', 0o600);
    try {
      for await (const chunk of entry.bytes) {
        writeFileSync(fd, chunk);
        await context.yieldIfDue();
      }
      setPermissions(fd, { ...ownership, mode: (entry.mode & SAFE_BITS) | 0o400 });
      if (entry.modified) futimesSync(fd, entry.modified, entry.modified);
    } finally {
      closeSync(fd);
    }
  }

  for await (const entry of entries) {
    await context.yieldIfDue();
    const steps = stepsOf(entry.path, strip);
    const path = steps.join('/');
    if (!path) continue;
    if (entry.kind === 'directory') {
      makeDirectories(steps, entry.path);
      into.setPermissions(path, { mode: (entry.mode & SAFE_BITS) | 0o700 });
      continue;
    }
    makeDirectories(steps.slice(0, -1), entry.path);
    if (made.get(path) === 'directory')
      throw new Error(`its member "${entry.path}" is both a directory and a ${entry.kind}`);
    if (made.delete(path)) unlinkSync(into.at(path));
    if (entry.kind === 'file') await writeFile(path, entry);
    else if (entry.kind === 'link') {
      symlinkSync(entry.target, into.at(path));
      into.setPermissions(path, ownership);
    } else if (entry.kind === 'hard link') {
      const original = stepsOf(entry.target, strip).join('/');
      if (made.get(original) !== 'file') throw new Error(`its member "${entry.path}" is a hard link to no file in it`);
      linkSync(into.at(original), into.at(path));
    } else throw new Error(`its member "${entry.path}" is a device, a pipe or a sparse file`);
    made.set(path, entry.kind === 'link' ? 'link' : 'file');
  }
  return [...made.keys()];
}
