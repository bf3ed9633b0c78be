import type { Stats } from 'node:fs';
import type { Directory } from '../disk/directory.ts';
import type { RunContext } from '../resource/run-context.ts';
import type { Inventory } from './inventory.ts';
import { accessOf, fingerprintAt, saveOriginal } from './originals.ts';
import { ABSENT, type Access, DIRECTORY, EMPTY_FILE, NOT_SAVED, type PathRecord, UNKNOWN } from './records.ts';

const ATTRIBUTES = ['uid', 'gid', 'mode'] as const;
/** What a removed entry costs besides its content, so that the number of saved entries has a limit too. */
const ENTRY_COST = 16 << 10;
const MAX_COMPARED_SIZE = 16 << 20;
const GROUP_AND_OTHERS = 0o077;

/** `mode`, without the access that it would give the group and others beyond `current`. */
export function withoutOpening(mode: number, current: number): number {
  return mode & ~(~current & GROUP_AND_OTHERS);
}

/** The permissions that go back: those that billet set, that nobody has changed since, and that `asked` leaves out. */
export function accessToRestore({ access }: PathRecord, stats: Stats, asked: Access = {}): Access {
  const current = accessOf(stats);
  const restored: Access = {};
  for (const name of ATTRIBUTES) {
    if (asked[name] === undefined && access?.after[name] === current[name]) restored[name] = access?.before[name];
  }
  return restored;
}

/** A record's `access` once `asked` is set on an entry that would otherwise have `unasked`. */
function accessAfter(old: PathRecord['access'], asked: Access, unasked: Access): PathRecord['access'] {
  const access = { before: { ...old?.before }, after: { ...old?.after } };
  for (const name of ATTRIBUTES) {
    const before = access.before[name] ?? unasked[name];
    if (asked[name] === undefined || before === undefined) continue;
    if (asked[name] === before && access.before[name] === undefined) continue;
    access.before[name] = before;
    access.after[name] = asked[name];
  }
  return Object.keys(access.after).length > 0 ? access : undefined;
}

/** The permissions with which an entry comes back. What was written while billet kept it closed comes back closed. */
function originalAccess(record: PathRecord, stats: Stats, fingerprint: string): Access {
  const access = { ...accessOf(stats), ...record.beforeSecret, ...record.access?.before };
  const closing = record.access?.before.mode;
  if (closing !== undefined && fingerprint !== record.whenClosed) access.mode = withoutOpening(closing, stats.mode);
  return access;
}

/** Records in the inventory what one `file` or `concat` is about to change. */
export class PathRecorder {
  readonly inventory: Inventory;
  readonly claim: string;
  readonly #context: RunContext;

  constructor(inventory: Inventory, claim: string, context: RunContext) {
    this.inventory = inventory;
    this.claim = claim;
    this.#context = context;
  }

  /** Notes that the resource asks for this path, and takes over its record. */
  visit(path: string): void {
    this.inventory.visited.add(path);
    const record = this.inventory.path(path);
    if (record && record.claim !== this.claim) this.inventory.put({ ...record, claim: this.claim });
  }

  /**
   * Records an entry that is as declared, and that an agent without an inventory wrote. It is billet's own if it is in
   * the unit's directory. Elsewhere, or over an archive, it may have replaced something.
   */
  async adopt(directory: Directory, name: string): Promise<void> {
    const path = directory.pathOf(name);
    const isOwn = this.#context.isInUnit(path) && !this.inventory.isInArchive(path);
    const written = [await fingerprintAt(directory, name, this.#context)];
    this.inventory.put({ ...this.#recordOf(path), original: { fingerprint: isOwn ? ABSENT : UNKNOWN }, written });
  }

  /** Notes that the content is somebody else's to change, unless billet has already written over theirs. */
  markAsSeed(path: string): void {
    const record = this.#recordOf(path);
    if (!record.isSeed && !record.original?.copy) this.inventory.put({ ...record, isSeed: true });
  }

  async beforeAccess(directory: Directory, name: string, stats: Stats, asked: Access): Promise<void> {
    const record = this.#recordOf(directory.pathOf(name));
    if (!record.access && stats.isFile() && stats.size <= MAX_COMPARED_SIZE)
      record.whenClosed = await fingerprintAt(directory, name, this.#context);
    this.inventory.put({ ...record, access: accessAfter(record.access, asked, accessOf(stats)) });
  }

  /** Forgets the permissions that the resource no longer sets, once they have gone back. */
  afterAccess(path: string, asked: Access): void {
    const record = this.inventory.path(path);
    if (!record?.access) return;
    const unset = ATTRIBUTES.filter((name) => asked[name] === undefined && record.access?.after[name] !== undefined);
    if (unset.length === 0) return;
    const access = { before: { ...record.access.before }, after: { ...record.access.after } };
    for (const name of unset) {
      delete access.before[name];
      delete access.after[name];
    }
    this.inventory.put({ ...record, access });
  }

  /**
   * Records that the entry is about to be replaced by one with this fingerprint, or removed. `unasked` has the
   * permissions that the new entry would get if the resource asked for none.
   */
  async beforeReplace(
    directory: Directory,
    name: string,
    fingerprint: string,
    access?: { asked: Access; unasked: Access },
  ): Promise<void> {
    const path = directory.pathOf(name);
    const stats = directory.stat(name);
    const record = this.#recordOf(path);
    const found = stats ? await fingerprintAt(directory, name, this.#context) : ABSENT;
    const isBillets = record.written.includes(found);
    const entries = found === DIRECTORY ? await this.#saveEntries(directory, name) : 'none';
    // Where billet had written no content, whatever has appeared since is somebody else's.
    const hadNoContent = record.isSeed || [ABSENT, EMPTY_FILE].includes(record.written.at(-1) ?? ABSENT);
    const isNewOriginal = !record.original || entries !== 'none' || (stats !== undefined && !isBillets && hadNoContent);

    let { original } = record;
    if (isNewOriginal) {
      const cost = stats && fingerprint === ABSENT ? stats.size + ENTRY_COST : undefined;
      if (entries === 'too many' || (cost && !this.inventory.canSaveRemoved(cost)))
        original = { fingerprint: NOT_SAVED };
      else original = { ...(await saveOriginal(directory, name, this.inventory, this.#context)), cost };
      if (stats) original.access = originalAccess(record, stats, found);
    }
    // A directory cannot be renamed over, nor over a file, so the path is empty for a moment.
    const isCleared = stats && (found === DIRECTORY || fingerprint === DIRECTORY);
    const between = [...(isBillets && !isNewOriginal ? [found] : []), ...(isCleared ? [ABSENT] : [])];
    const isSameKind = found.split(' ')[0] === fingerprint.split(' ')[0];
    const updated: PathRecord = {
      ...record,
      original,
      removedWith: undefined,
      written: [...between, fingerprint],
      access: access && accessAfter(isSameKind ? record.access : undefined, access.asked, access.unasked),
    };
    // A purge may remove new files in every run, and what has no copy needs no record.
    const isInTree = this.claim !== `file:${path}`;
    const isPurged = isInTree && fingerprint === ABSENT;
    if (isPurged && original?.fingerprint === NOT_SAVED) return this.inventory.forget(path);
    // A tree may have thousands of originals, so those reach the disk together when the run ends.
    if (!isNewOriginal || !stats || isInTree) return this.inventory.put(updated);
    await this.#context.fsyncs.flush();
    this.inventory.put(updated);
    this.inventory.sync();
  }

  /** Saves what a directory holds, if there is room for all of it. */
  async #saveEntries(parent: Directory, name: string): Promise<'none' | 'saved' | 'too many'> {
    const { inventory } = this;
    let total = 0;
    await walk(parent, name, async (_directory, _name, stats) => {
      total += stats.size + ENTRY_COST;
      return inventory.canSaveRemoved(total);
    });
    if (!inventory.canSaveRemoved(total)) return 'too many';
    const removedWith = parent.pathOf(name);
    await walk(parent, name, async (directory, entry, stats) => {
      const record = this.#recordOf(directory.pathOf(entry));
      const saved = await saveOriginal(directory, entry, inventory, this.#context);
      inventory.put({
        ...record,
        original: { ...saved, cost: stats.size + ENTRY_COST },
        written: [ABSENT],
        removedWith,
      });
      return true;
    });
    return total > 0 ? 'saved' : 'none';
  }

  #recordOf(path: string): PathRecord {
    return { kind: 'path', key: path, since: Date.now(), written: [], ...this.inventory.path(path), claim: this.claim };
  }
}

/** Visits all that is below a directory, until `visit` returns false. */
function walk(
  parent: Directory,
  name: string,
  visit: (directory: Directory, name: string, stats: Stats) => Promise<boolean>,
): Promise<boolean> {
  return parent.within(name, async (directory) => {
    for (const entry of directory.list()) {
      const stats = directory.stat(entry);
      if (!stats) continue;
      if (!(await visit(directory, entry, stats))) return false;
      if (stats.isDirectory() && !(await walk(directory, entry, visit))) return false;
    }
    return true;
  });
}
