// What a unit's inventory stores: what its resources declare, and what they have changed.
import type { Reference, Resource } from '../../model/catalog/catalog.ts';

/** The thing on the machine that a resource manages. A resource may change its title and keep its claim. */
export interface Claim {
  key: string;
  /**
   * How much of `path` the resource manages. `directory`: only that it is one. `tree`: also what a source has below it.
   * `lines`: some lines of a file, or of a crontab.
   */
  covers: 'entry' | 'absence' | 'directory' | 'tree' | 'archive' | 'lines';
  path?: string;
  /** The line of a `file_line`, which two resources may ask for under different keys. */
  line?: string;
}

export interface Declaration extends Claim {
  resource: Reference;
  /** The names of the resources that a change refreshes, directly or through others. */
  receivers: string[];
  /** The directory that the unit's service runs from, if the claim is that directory or lies in it. */
  serviceRoot?: string;
}

export interface Declarations {
  /** In the order of evaluation. */
  declared: Declaration[];
  /** What earlier catalogs declared, in the order in which it is still to be undone. */
  dropped: Declaration[];
  /** The machine's services among the receivers, so that one that is dropped too can still be refreshed. */
  services: Resource[];
}

export type Access = Partial<Record<'uid' | 'gid' | 'mode', number>>;

export const ABSENT = 'absent';
export const DIRECTORY = 'directory';
export const EMPTY_FILE = 'file e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855';
/** The original of what an agent without an inventory wrote. */
export const UNKNOWN = 'unknown';
/** The original of what was removed or replaced without a copy. */
export const NOT_SAVED = 'not saved';

/** What was at a path before billet first replaced it. */
export interface Original {
  /** One of the constants above, `link TARGET` or `file SHA256`. */
  fingerprint: string;
  access?: Access;
  /** The name of a file's saved copy. */
  copy?: string;
  /** For an entry that was removed: how much of the inventory's allowance for those it takes. */
  cost?: number;
}

interface BaseRecord {
  key: string;
  /** When the record was begun. Of two units' records of one thing, the older has the true original. */
  since: number;
}

/** A path, which is the key, whose entry or permissions billet has changed. */
export interface PathRecord extends BaseRecord {
  kind: 'path';
  /**
   * The key of the claim that the change was made for. What was made only to hold other things, as a parent directory
   * is, has none, and goes with the last of them.
   */
  claim?: string;
  original?: Original;
  /** The fingerprints that billet may have left there, since a record precedes its change. The latest is last. */
  written: string[];
  /** The permissions that the resource has set, and what they would be without it. */
  access?: { before: Access; after: Access };
  /** The fingerprint of a file when billet first set its permissions, unless it was too large to read for that. */
  whenClosed?: string;
  /** The permissions of a file before it was closed to hold a secret. */
  beforeSecret?: Access;
  /** Set if the file has been declared with `replace: false`, so that what is in it may be somebody's data. */
  isSeed?: true;
  /** The directory with which the entry was removed. It can come back only after that has. */
  removedWith?: string;
}

/** An entry in a file or a crontab. The key is that of its claim. */
export interface LinesRecord extends BaseRecord {
  kind: 'lines';
  claim: string;
  /** What the entry's format needs to find it. */
  subject: Record<string, string | undefined>;
  /** The attributes that the entry was written from. */
  signature: string;
  /** The entry's lines before billet changed it. Absent if that is not known. */
  original?: string[];
  /** The lines that billet may have left there. */
  written: string[][];
  /** The line that was above the original. */
  above?: string;
  /** The section that holds the entry, if billet made that section. */
  madeSection?: string;
}

export type InventoryRecord = PathRecord | LinesRecord;

/** Joins two units' records of the same thing. */
export function mergeRecords(own: InventoryRecord | undefined, handed: InventoryRecord): InventoryRecord {
  if (!own) return handed;
  const [older, newer] = own.since <= handed.since ? [own, handed] : [handed, own];
  const written = [...older.written, ...newer.written];
  if (older.kind === 'path' && !older.original) return { ...newer, access: older.access } as InventoryRecord;
  return { ...older, claim: own.claim, written } as InventoryRecord;
}
