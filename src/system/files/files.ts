import { closeSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { BilletError, errnoOf, isBilletError } from '../../model/errors.ts';
import { isRecord } from '../../model/value.ts';
import { hasShape, type Shape } from './json-shape.ts';

const FULL_DISK_RETRY_MS = 2000;

export function syncPath(path: string): void {
  const fd = openSync(path, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/**
 * Replaces a file in a private directory atomically, so that a crash leaves the old content or the new. Without
 * `durable`, the new content survives the death of this process, but not a power cut.
 */
export function replaceFile(path: string, content: string | Uint8Array, { durable = true } = {}): void {
  const temporary = `${path}.${process.pid}.new`;
  try {
    writeFileSync(temporary, content, { mode: 0o600 });
    if (durable) syncPath(temporary);
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
  if (durable) syncPath(dirname(path));
}

/** Runs `write`, and ignores a system error. Use it for a write whose failure must not stop anything. */
export function ifDiskAllows(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (errnoOf(error) === undefined) throw error;
  }
}

/**
 * Wraps a function that writes the latest state. On a full disk the wrapper still throws, and retries until there is
 * room.
 */
export function retriedOnFullDisk(write: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  const attempt = (): void => {
    clearTimeout(timer);
    try {
      write();
    } catch (error) {
      if (['ENOSPC', 'EDQUOT'].includes(errnoOf(error) ?? ''))
        timer = setTimeout(() => ifDiskAllows(attempt), FULL_DISK_RETRY_MS).unref();
      throw error;
    }
  };
  return attempt;
}

/** Whether an error from `StateFile.read` means a damaged file. A file that a newer billet wrote is not damaged. */
export function isDamaged(error: unknown): boolean {
  return isBilletError(error) && error.code === 'failed';
}

/** A JSON file of billet's own, which carries the version of its format. */
export class StateFile<State extends object> {
  readonly path: string;
  readonly #format: number;
  readonly #shape: Shape | undefined;

  /** A file whose state does not match `shape` counts as damaged. */
  constructor(path: string, format: number, shape?: Shape) {
    this.path = path;
    this.#format = format;
    this.#shape = shape;
  }

  read(): State | undefined {
    let stored: unknown;
    try {
      stored = JSON.parse(readFileSync(this.path, 'utf8'));
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return undefined;
      if (!(error instanceof SyntaxError) && errnoOf(error) !== 'EIO') throw error;
    }
    if (!isRecord(stored) || typeof stored.format !== 'number' || !(stored.state instanceof Object))
      throw this.#damaged();
    if (stored.format > this.#format) {
      throw new BilletError('conflict', `cannot read ${this.path}: a newer billet wrote it; upgrade this one`);
    }
    if (this.#shape && !hasShape(stored.state, this.#shape)) throw this.#damaged();
    return stored.state as State;
  }

  /** Reads state that is not essential. A damaged file is renamed, reported to `note`, and treated as absent. */
  readOrSetAside(note: (message: string) => void): State | undefined {
    try {
      return this.read();
    } catch (error) {
      if (!isDamaged(error)) throw error;
    }
    this.setAside();
    note(`${this.path} was damaged, and has been set aside`);
    return undefined;
  }

  setAside(): void {
    ifDiskAllows(() => renameSync(this.path, `${this.path}.damaged`));
  }

  write(state: State, options?: { durable: boolean }): void {
    replaceFile(this.path, JSON.stringify({ format: this.#format, state }), options);
  }

  #damaged(): BilletError {
    return new BilletError('failed', `cannot read ${this.path}: it is damaged; restore it, or move it away`);
  }
}
