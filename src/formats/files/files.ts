import { dirname, isAbsolute, join } from 'node:path';
import type { Source } from '../../model/blueprint/source.ts';
import { BilletError } from '../../model/errors.ts';
import type { Problems } from '../problems/problems.ts';
import type { Node, Place } from '../yaml/node.ts';
import { parseYaml } from '../yaml/parse.ts';

/** The files that a reader may reach. Every method throws a BilletError when it fails. */
export interface Files {
  kindOf(path: string): 'file' | 'directory' | undefined;
  /** Reads a file. `limit` raises the size limit, in bytes, for a file that no person wrote, such as a packed charm. */
  read(path: string, limit?: number): Buffer;
  /** The names in a directory. */
  list(path: string): string[];
  /** Hashes a file or directory that is to be sent to the machines. */
  source(path: string): Source;
  /** Whether the path is inside a zip, where it can be read but not sent. */
  isZipped?(path: string): boolean;
}

/** Resolves a path against the file in which it is written. */
export function pathFrom(place: Place, path: string): string {
  return isAbsolute(path) ? path : join(dirname(place.origin.file), path);
}

/** Detects UTF-16, which Windows saves, by its byte order mark or by the zero half of an ASCII character. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second !== 0) ? 'utf-16be' : 'utf-8';
}

export function decodeText(bytes: Buffer, path: string): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    const lines = bytes.toString().split('\n');
    const line = lines.findIndex((text) => text.includes('\ufffd'));
    const position = { file: path, line: line + 1 || 1, column: (lines[line]?.indexOf('\ufffd') ?? 0) + 1 };
    throw new BilletError('invalid', [{ position, message: 'the file is not UTF-8 or UTF-16 text; save it as UTF-8' }]);
  }
}

export function readText(files: Files, path: string): string {
  return decodeText(files.read(path), path);
}

export function readYaml(files: Files, path: string, problems: Problems): Node[] {
  return parseYaml(path, readText(files, path), problems);
}
