import { closeSync, lstatSync, openSync, readdirSync, readlinkSync, readSync, type Stats, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import type { Source, SourceDirectory, SourceFile } from '../../model/blueprint/source.ts';
import { BilletError, errnoOf } from '../../model/errors.ts';
import { MAX_FILE_BYTES, MAX_SOURCE_FILES, mebibytes } from '../common/limits.ts';
import type { Files } from './files.ts';

/** Runs `work`, and turns a system error into a message about `path`. */
export function reading<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const errno = errnoOf(error);
    if (!errno) throw error;
    const [, why = errno] = [...getSystemErrorMap().values()].find(([name]) => name === errno) ?? [];
    const cause = errno === 'EISDIR' ? 'it is a directory, not a file' : why;
    throw new BilletError(errno === 'ENOENT' ? 'not-found' : 'invalid', `cannot read ${path}: ${cause}`);
  }
}

/** This host's files. */
export class Disk implements Files {
  /** The path of each file that a source holds, by its hash. */
  readonly blobs = new Map<string, string>();
  readonly #sources = new Map<string, Source>();
  readonly #buffer = Buffer.allocUnsafe(1 << 18);
  #taken = 0;

  kindOf(path: string): 'file' | 'directory' | undefined {
    try {
      return statSync(path).isDirectory() ? 'directory' : 'file';
    } catch {
      return undefined;
    }
  }

  // The file is read in pieces, since a pipe does not tell its size.
  read(path: string, limit = MAX_FILE_BYTES): Buffer {
    const pieces: Buffer[] = [];
    let size = 0;
    this.#stream(path, (piece) => {
      size += piece.length;
      if (size > limit) {
        throw new BilletError('invalid', `cannot read ${path}: it is over the limit of ${mebibytes(limit)}`);
      }
      pieces.push(Buffer.from(piece));
    });
    return Buffer.concat(pieces);
  }

  list(path: string): string[] {
    return reading(path, () => readdirSync(path).sort());
  }

  source(path: string): Source {
    const source = this.#sources.get(path) ?? {
      $source: this.#take(
        path,
        reading(path, () => statSync(path)),
      ),
      name: basename(resolve(path)),
    };
    this.#sources.set(path, source);
    return source;
  }

  #take(path: string, stats: Stats): SourceFile | SourceDirectory {
    if (++this.#taken > MAX_SOURCE_FILES) {
      const why = `the sources hold more than the limit of ${MAX_SOURCE_FILES} files; pack them as an archive`;
      throw new BilletError('invalid', `cannot read ${path}: ${why}`);
    }
    if (stats.isDirectory()) {
      const names = this.list(path).filter((name) => name !== '.git');
      return {
        kind: 'folder',
        entries: Object.fromEntries(names.map((name) => [name, this.#entry(join(path, name))])),
      };
    }
    if (!stats.isFile())
      throw new BilletError('invalid', `cannot read ${path}: it is not a file, a directory or a link`);
    // Loaded on first use, since many blueprints name no file.
    const { createHash }: typeof import('node:crypto') = require('node:crypto');
    const hash = createHash('sha256');
    this.#stream(path, (piece) => hash.update(piece));
    const sha256 = hash.digest('hex');
    this.blobs.set(sha256, resolve(path));
    return { kind: 'file', sha256, executable: (stats.mode & 0o100) !== 0 };
  }

  #entry(path: string): SourceDirectory['entries'][string] {
    const stats = reading(path, () => lstatSync(path));
    return stats.isSymbolicLink() ? { kind: 'link', target: readlinkSync(path) } : this.#take(path, stats);
  }

  #stream(path: string, take: (piece: Buffer) => void): void {
    reading(path, () => {
      const fd = openSync(path, 'r');
      try {
        for (let size = readSync(fd, this.#buffer); size > 0; size = readSync(fd, this.#buffer)) {
          take(this.#buffer.subarray(0, size));
        }
      } finally {
        closeSync(fd);
      }
    });
  }
}
