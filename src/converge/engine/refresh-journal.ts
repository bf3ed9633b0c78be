import { appendFileSync, closeSync, fdatasync, mkdirSync, openSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { BilletError, errnoOf } from '../../model/errors.ts';
import { replaceFile, syncPath } from '../../system/files/files.ts';
import { explain } from '../disk/errors.ts';

const FORMAT = 1;
const EARLIER_RUN = 'an earlier run';

interface Entry {
  format?: number;
  owe?: string;
  settle?: string;
}

/** The line break comes first, so that an entry cut short by a crash does not spoil the next. */
function lines(entries: Entry[]): string {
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
  const entries = text.split('\n').flatMap((line): Entry[] => {
    try {
      return [JSON.parse(line) ?? {}];
    } catch {
      // It was never synced, so the change that it announced never began.
      return [];
    }
  });
  const format = entries[0]?.format;
  if (format === FORMAT) return entries;
  const why = format ? 'a newer billet wrote it; upgrade this one' : 'it is damaged; restore it, or move it away';
  throw new BilletError('conflict', `cannot read ${path}: ${why}`);
}

/**
 * The refreshes that are due, each with its causes. They are kept in a journal, so that one costs a single sync
 * however many there are. With no folder they last for this run only.
 */
export class OwedRefreshes {
  readonly #path: string | undefined;
  readonly #causes = new Map<string, Set<string>>();
  #journal: number | undefined;
  #stale = false;

  constructor(folder: string | undefined) {
    this.#path = folder && OwedRefreshes.#pathIn(folder);
    for (const { owe, settle } of this.#path ? readJournal(this.#path) : []) {
      if (owe) this.#causes.set(owe, new Set([EARLIER_RUN]));
      if (settle) this.#causes.delete(settle);
    }
  }

  static #pathIn(folder: string): string {
    return join(folder, 'owed-refreshes');
  }

  static discard(folder: string): void {
    rmSync(OwedRefreshes.#pathIn(folder), { force: true });
  }

  get lasting(): boolean {
    return this.#path !== undefined;
  }

  get receivers(): string[] {
    return [...this.#causes.keys()];
  }

  causesOf(receiver: string): string[] {
    return [...(this.#causes.get(receiver) ?? [])];
  }

  /** Resolves once it is on disk. */
  async owe(receivers: string[], cause: string): Promise<void> {
    const fresh = receivers.filter((receiver) => !this.#causes.has(receiver));
    if (this.#path && fresh.length > 0) {
      try {
        await promisify(fdatasync)(this.#append(this.#path, lines(fresh.map((owe) => ({ owe })))));
      } catch (error) {
        throw explain(error, `record the refresh that it would owe, in ${this.#path}`);
      }
    }
    for (const receiver of receivers) this.#causes.set(receiver, (this.#causes.get(receiver) ?? new Set()).add(cause));
  }

  /** Takes back what `cause` announced and then did not do. */
  withdraw(receivers: string[], cause: string): void {
    for (const receiver of receivers) {
      const causes = this.#causes.get(receiver);
      if (causes?.delete(cause) && causes.size === 0) this.settle(receiver);
    }
  }

  /** Neither synced nor allowed to fail the run: at worst, the refresh happens once more. */
  settle(receiver: string): void {
    if (!this.#causes.delete(receiver) || !this.#path) return;
    this.#stale = true;
    try {
      this.#append(this.#path, lines([{ settle: receiver }]));
    } catch (error) {
      if (!errnoOf(error)) throw error;
    }
  }

  close(): void {
    if (this.#journal !== undefined) closeSync(this.#journal);
    if (this.#path && this.#stale && this.#causes.size === 0) rmSync(this.#path, { force: true });
  }

  /** A run's first entry starts the journal afresh, so it never grows past one run's worth. */
  #append(path: string, text: string): number {
    if (this.#journal === undefined) {
      const made = mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      if (made) syncPath(dirname(made));
      replaceFile(path, lines([{ format: FORMAT }, ...this.receivers.map((owe) => ({ owe }))]));
      this.#journal = openSync(path, 'a');
    }
    appendFileSync(this.#journal, text);
    return this.#journal;
  }
}
