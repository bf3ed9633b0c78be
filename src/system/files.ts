import { closeSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { BilletError, errnoOf } from '../model/errors.ts';
import { isRecord } from '../model/value.ts';

export function syncPath(path: string): void {
  const fd = openSync(path, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/**
 * Replaces a file in a private folder in one step, so that a crash leaves the old content or the new.
 * Without `durable` it survives the death of this process, but not a power cut.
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

/** A JSON file of billet's own, which carries the version of its format. */
export class StateFile<State extends object> {
  readonly path: string;
  readonly #format: number;

  constructor(path: string, format: number) {
    this.path = path;
    this.#format = format;
  }

  read(): State | undefined {
    let stored: unknown;
    try {
      stored = JSON.parse(readFileSync(this.path, 'utf8'));
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return undefined;
      if (!(error instanceof SyntaxError)) throw error;
    }
    if (!isRecord(stored) || typeof stored.format !== 'number' || !(stored.state instanceof Object)) {
      throw new BilletError('failed', `cannot read ${this.path}: it is damaged; restore it, or move it away`);
    }
    if (stored.format > this.#format) {
      throw new BilletError('conflict', `cannot read ${this.path}: a newer billet wrote it; upgrade this one`);
    }
    return stored.state as State;
  }

  write(state: State, options?: { durable: boolean }): void {
    replaceFile(this.path, JSON.stringify({ format: this.#format, state }), options);
  }
}
