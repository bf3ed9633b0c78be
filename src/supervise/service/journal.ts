import { appendFileSync, readFileSync } from 'node:fs';
import { BilletError, errnoOf } from '../../model/errors.ts';
import { replaceFile } from '../../system/files/files.ts';
import { hasShape, type Shape } from '../../system/files/json-shape.ts';

const COMPACT_AT_BYTES = 256 * 1024;

/**
 * Stores state that changes often and need not survive a power cut. Each version is appended as a line, and the last
 * whole line counts. Appending is used because replacing a file makes ext4 wait for the disk.
 */
export class Journal<State> {
  readonly #path: string;
  readonly #format: number;
  readonly #shape: Shape;
  #size = 0;

  constructor(path: string, format: number, shape: Shape) {
    this.#path = path;
    this.#format = format;
    this.#shape = shape;
  }

  /** Reads the last whole version. `isLatest` is false if damaged lines follow it. */
  read(): { state: State; isLatest: boolean } | undefined {
    let text = '';
    try {
      text = readFileSync(this.#path, 'utf8');
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT') throw error;
    }
    this.#size = text.length;
    for (const [index, line] of text.split('\n').reverse().entries()) {
      const entry = parse<State>(line);
      if (!entry) continue;
      if (entry.format > this.#format)
        throw new BilletError('conflict', `cannot read ${this.#path}: a newer billet wrote it; upgrade this one`);
      if (hasShape(entry.state, this.#shape)) return { state: entry.state, isLatest: index === 0 };
    }
    return undefined;
  }

  write(state: State): void {
    // The newline comes first, to separate this line from a partly written one.
    const line = `\n${JSON.stringify({ format: this.#format, state })}`;
    if (this.#size < COMPACT_AT_BYTES) {
      appendFileSync(this.#path, line, { mode: 0o600 });
      this.#size += line.length;
    } else {
      replaceFile(this.#path, line, { durable: false });
      this.#size = line.length;
    }
  }
}

function parse<State>(line: string): { format: number; state: State } | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
