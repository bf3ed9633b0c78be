// Records and undoes an entry in a file or a crontab: a line, a setting, a host, a key or a job.
import { canonical, same, type Value } from '../../model/value.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { Claim, LinesRecord } from '../inventory/records.ts';
import type { RunContext } from '../resource/run-context.ts';

export type Subject = LinesRecord['subject'];

export interface Edited {
  lines: string[];
  /** What was done, for the report. */
  summary: string;
}

/** How a type finds one entry among lines. It gets a subject and not a resource, since that may have been dropped. */
export interface EntryFormat {
  /** The numbers of the entry's lines. */
  find(lines: string[], subject: Subject): number[];
  /** For a format whose entries are in sections. */
  section?: {
    exists(lines: string[], subject: Subject): boolean;
    /** Adds an entry to its section, below the line `above` if that is there. */
    insert(lines: string[], subject: Subject, entry: string[], above: string | undefined): string[];
    removeIfEmpty(lines: string[], subject: Subject): string[];
  };
}

/** One resource's entry. */
export interface ManagedEntry {
  claim: Claim;
  format: EntryFormat;
  subject: Subject;
  /** The resource's attributes. When they change, what the earlier ones wrote is undone. */
  attributes: object;
  /** Takes the lines, without line ends. Returns `undefined` if they need no change. */
  change(lines: string[]): Edited | undefined;
  /** Set for a removal that is never undone. */
  isFinal?: boolean;
  /** Set if an entry that is as declared is known to be billet's, even with no record. */
  isMarked?: boolean;
}

/** The keys of this run's entries. */
class EntryKeys extends Set<string> {}

/** The claim of an entry that `parts` identify. */
export function claimEntry(parts: (string | undefined)[], path: string | undefined, context: RunContext): Claim {
  const keys = context.shared(EntryKeys);
  let key = JSON.stringify(parts);
  while (keys.has(key)) key += '+';
  keys.add(key);
  return { key, covers: 'lines', path };
}

/** The numbers of the lines that pass a test. */
export function numbersOf(lines: string[], test: (line: string) => boolean): number[] {
  return [...lines.keys()].filter((index) => test(lines[index] as string));
}

function entryIn(lines: string[], format: EntryFormat, subject: Subject): string[] {
  return format.find(lines, subject).map((index) => lines[index] as string);
}

/** An edit may add several lines as one. */
function split(lines: string[]): string[] {
  return lines.flatMap((line) => line.split('\n'));
}

function hasSameLines(a: string[], b: string[]): boolean {
  return same(split(a).filter(Boolean).sort(), split(b).filter(Boolean).sort());
}

/** The lines with an entry as it was before billet changed it, or else why it stays. */
export function revertEntry(
  lines: string[],
  format: EntryFormat,
  { subject, original, written, above, madeSection }: LinesRecord,
): string[] | 'unknown' | 'changed' {
  const numbers = format.find(lines, subject);
  const found = numbers.map((index) => lines[index] as string);
  if (!original) return found.length > 0 ? 'unknown' : lines;
  if (same(found, original)) return lines;
  if (!written.some((each) => same(each, found))) return found.length > 0 ? 'changed' : lines;

  if (numbers.length === 0) {
    if (format.section) return format.section.insert(lines, subject, original, above);
    const isAboveGone = above !== undefined && !lines.includes(above);
    return lines.toSpliced(isAboveGone ? lines.length : lines.indexOf(above as string) + 1, 0, ...original);
  }
  // Each original line takes the place of one of the entry's, and the last place takes all that are left.
  const reverted = lines.flatMap((line, index) => {
    const place = numbers.indexOf(index);
    if (place < 0) return [line];
    return original.slice(place, place === numbers.length - 1 ? undefined : place + 1);
  });
  return madeSection && format.section ? format.section.removeIfEmpty(reverted, subject) : reverted;
}

export interface EntryChange extends Edited {
  /** Stores the record, writes the lines with `write`, and notes that they are written. */
  record(write: () => Promise<void>): Promise<void>;
}

/** Works out an entry's change. With an inventory, that includes undoing what its earlier attributes asked for. */
export function planEntry(entry: ManagedEntry, lines: string[], { inventory }: RunContext): EntryChange | undefined {
  let edited = entry.change(lines);
  if (!inventory) return edited && { ...edited, record: (write) => write() };
  const { claim, format, subject } = entry;
  const signature = canonical(entry.attributes as Value);
  let old = inventory.lines(claim.key);
  let base = lines;

  if (old && old.signature !== signature) {
    const reverted = revertEntry(lines, format, old);
    if (typeof reverted !== 'string' && old.original) {
      // The change in place is preferred, since the order of lines may matter.
      const fresh = entry.change(reverted)?.lines ?? reverted;
      if (!hasSameLines(fresh, edited?.lines ?? lines)) edited = { lines: fresh, summary: edited?.summary ?? 'update' };
      base = reverted;
      old = { ...old, original: entryIn(reverted, format, subject) };
    }
    if (!edited) inventory.put({ ...old, subject, signature });
  }

  const found = entryIn(lines, format, subject);
  const begun = { kind: 'lines', key: claim.key, claim: claim.key, since: Date.now(), subject, signature } as const;
  if (!edited && inventory.isAdopting && found.length > 0)
    inventory.put({ ...begun, original: entry.isMarked ? [] : undefined, written: [found] });
  if (!edited) return undefined;

  const after = entryIn(split(edited.lines), format, subject);
  const record = async (write: () => Promise<void>): Promise<void> => {
    if (entry.isFinal) {
      await write();
      return inventory.forget(claim.key);
    }
    const above = base[(format.find(base, subject)[0] ?? 0) - 1];
    const earlier = old ?? { ...begun, original: found, madeSection: sectionMadeFor(entry, base, inventory) };
    const isBillets = base !== lines || old?.written.some((each) => same(each, found));
    const intent = { above, ...earlier, subject, written: isBillets ? [found, after] : [after] };
    inventory.put(intent);
    if (!old && found.length > 0) inventory.sync();
    await write();
    inventory.put({ ...intent, signature, written: [after] });
  };
  return { ...edited, record };
}

/** Names the entry's section if billet makes it now, or made it for another entry. */
function sectionMadeFor(
  { claim, format, subject }: ManagedEntry,
  lines: string[],
  inventory: Inventory,
): string | undefined {
  if (!format.section) return undefined;
  const section = JSON.stringify([claim.path, subject.section]);
  if (!format.section.exists(lines, subject)) return section;
  return inventory.all().some((each) => each.kind === 'lines' && each.madeSection === section) ? section : undefined;
}
