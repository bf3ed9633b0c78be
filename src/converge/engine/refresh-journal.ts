import { appendFileSync, closeSync, fdatasync, mkdirSync, openSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { BilletError, errnoOf } from '../../model/errors.ts';
import { replaceFile, syncPath } from '../../system/files/files.ts';
import { explain } from '../disk/errors.ts';

const FORMAT = 1;
const EARLIER_RUN = 'an earlier run';

/** One line of the journal: its header, a refresh that is now owed, or a refresh that no longer is. */
interface Entry {
  format?: number;
  owe?: string;
  settle?: string;
}

/** Encodes entries with the line break first, so that an entry cut short by a crash does not spoil the next. */
function encode(entries: Entry[]): string {
  return entries.map((entry) => `\n${JSON.stringify(entry)}`).join('');
}

function readJournal(path: string): Entry[] {
  let text: string;
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return [];
    throw explain(error, `read ${path}`);
  }
  const entries: Entry[] = [];
  for (const line of text.split('\n')) {
    try {
      entries.push(JSON.parse(line) ?? {});
    } catch {
      // A torn entry was never synced, so the change that would have owed the refresh never began.
    }
  }
  const format = entries[0]?.format;
  if (format === FORMAT) return entries;
  const why = format ? 'a newer billet wrote it; upgrade this one' : 'it is damaged; restore it, or move it away';
  throw new BilletError('conflict', `cannot read ${path}: ${why}`);
}

/**
 * The refreshes that are owed, each with its causes. A refresh is owed from just before the change that causes it until
 * it succeeds. The journal is append-only, so a new entry costs one sync however many there are. With no directory, the
 * refreshes are kept in memory for this run only.
 */
export class RefreshJournal {
  readonly #path: string | undefined;
  readonly #causes = new Map<string, Set<string>>();
  #journal: number | undefined;
  #hasRemovals = false;

  constructor(directory: string | undefined) {
    this.#path = directory && RefreshJournal.#pathIn(directory);
    if (!this.#path) return;
    for (const { owe, settle } of readJournal(this.#path)) {
      if (owe) this.#causes.set(owe, new Set([EARLIER_RUN]));
      if (settle) this.#causes.delete(settle);
    }
  }

  static #pathIn(directory: string): string {
    return join(directory, 'owed-refreshes');
  }

  static discard(directory: string): void {
    rmSync(RefreshJournal.#pathIn(directory), { force: true });
  }

  get isPersistent(): boolean {
    return this.#path !== undefined;
  }

  get receivers(): string[] {
    return [...this.#causes.keys()];
  }

  causesOf(receiver: string): string[] {
    return [...(this.#causes.get(receiver) ?? [])];
  }

  /** Records that `cause` is about to notify `receivers`. Resolves once the entries are on disk. */
  async add(receivers: string[], cause: string): Promise<void> {
    const fresh = receivers.filter((receiver) => !this.#causes.has(receiver));
    if (this.#path && fresh.length > 0) {
      try {
        await promisify(fdatasync)(this.#append(this.#path, encode(fresh.map((owe) => ({ owe })))));
      } catch (error) {
        throw explain(error, `record the refresh that it would owe, in ${this.#path}`);
      }
    }
    for (const receiver of receivers) this.#causes.set(receiver, (this.#causes.get(receiver) ?? new Set()).add(cause));
  }

  /**
   * Undoes `add` for a cause that changed nothing after all. A receiver with other causes is still owed its refresh.
   */
  cancel(receivers: string[], cause: string): void {
    for (const receiver of receivers) {
      const causes = this.#causes.get(receiver);
      if (causes?.delete(cause) && causes.size === 0) this.remove(receiver);
    }
  }

  /**
   * Records that a refresh is no longer owed. The write is not synced and may fail: at worst, the refresh runs again.
   */
  remove(receiver: string): void {
    if (!this.#causes.delete(receiver) || !this.#path) return;
    this.#hasRemovals = true;
    try {
      this.#append(this.#path, encode([{ settle: receiver }]));
    } catch (error) {
      if (!errnoOf(error)) throw error;
    }
  }

  close(): void {
    if (this.#journal !== undefined) closeSync(this.#journal);
    if (this.#path && this.#hasRemovals && this.#causes.size === 0) rmSync(this.#path, { force: true });
  }

  /** Appends to the journal. A run's first write compacts the file, so it never grows past one run's entries. */
  #append(path: string, text: string): number {
    if (this.#journal === undefined) {
      const made = mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      if (made) syncPath(dirname(made));
      replaceFile(path, encode([{ format: FORMAT }, ...this.receivers.map((owe) => ({ owe }))]));
      this.#journal = openSync(path, 'a');
    }
    appendFileSync(this.#journal, text);
    return this.#journal;
  }
}
