import { join, relative } from 'node:path';
import { type UnzipFileInfo, unzipSync } from 'fflate/browser';
import type { Source } from '../../model/blueprint/source.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
import { MAX_FILE_BYTES, mebibytes } from '../common/limits.ts';
import type { Files } from './files.ts';

/** Shows one zip file as a directory of the same name, among the files around it. Nothing is unpacked to disk. */
export class Zip implements Files {
  /** The members' names as written, before they are made safe. */
  readonly writtenNames: string[] = [];
  readonly #path: string;
  readonly #bytes: Buffer;
  readonly #outside: Files;
  /** The members, by their path inside the zip. */
  readonly #members = new Map<string, UnzipFileInfo>();

  constructor(path: string, outside: Files, limit?: number) {
    this.#path = path;
    this.#outside = outside;
    this.#bytes = outside.read(path, limit);
    this.#unzip((member) => {
      this.writtenNames.push(member.name);
      const name = join('/', member.name.replaceAll('\\', '/')).slice(1);
      if (!name.endsWith('/') && !name.startsWith('__MACOSX/')) this.#members.set(name, member);
      return false;
    });
  }

  kindOf(path: string): 'file' | 'directory' | undefined {
    const name = this.#inside(path);
    if (name === undefined) return this.#outside.kindOf(path);
    if (this.#members.has(name)) return 'file';
    return name === '' || this.list(path).length > 0 ? 'directory' : undefined;
  }

  read(path: string, limit?: number): Buffer {
    const name = this.#inside(path);
    if (name === undefined) return this.#outside.read(path, limit);
    const member = this.#members.get(name);
    if (!member) throw new BilletError('not-found', `cannot read ${path}: the zip has no such file`);
    if (member.originalSize > MAX_FILE_BYTES) {
      throw new BilletError('invalid', `cannot read ${path}: it is over the limit of ${mebibytes(MAX_FILE_BYTES)}`);
    }
    return Buffer.concat(Object.values(this.#unzip((other) => other.name === member.name)));
  }

  list(path: string): string[] {
    const name = this.#inside(path);
    if (name === undefined) return this.#outside.list(path);
    const prefix = name && `${name}/`;
    const below = [...this.#members.keys()].filter((member) => member.startsWith(prefix));
    return [...new Set(below.map((member) => member.slice(prefix.length).split('/')[0] ?? ''))].sort();
  }

  source(path: string): Source {
    if (!this.isZipped(path)) return this.#outside.source(path);
    throw new BilletError('invalid', `cannot send ${path} from inside a zip; unpack it first`);
  }

  isZipped(path: string): boolean {
    return this.#inside(path) !== undefined;
  }

  #inside(path: string): string | undefined {
    const name = relative(this.#path, path);
    return name.split('/')[0] === '..' ? undefined : name;
  }

  #unzip(filter: (member: UnzipFileInfo) => boolean): Record<string, Uint8Array> {
    try {
      return unzipSync(this.#bytes, { filter });
    } catch (error) {
      throw new BilletError('invalid', `cannot read ${this.#path} as a zip: ${messageOf(error)}`);
    }
  }
}
