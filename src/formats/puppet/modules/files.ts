import { isUtf8 } from 'node:buffer';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { errnoOf, messageOf } from '../../../model/errors.ts';
import { fail } from '../errors.ts';
import { Source } from '../syntax/source.ts';

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EACCES: 'permission denied',
  EISDIR: 'it is a directory',
};

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    return fail(`cannot read ${path}: ${REASONS[errnoOf(error) ?? ''] ?? messageOf(error)}`);
  }
}

export function readBytes(path: string): Buffer {
  return reading(path, () => readFileSync(path));
}

/** The sorted names in a directory; empty if there is no such directory. */
export function namesIn(directory: string): string[] {
  return kindOfPath(directory) === 'directory' ? reading(directory, () => readdirSync(directory).sort()) : [];
}

/** Reads a UTF-8 file. It never guesses another encoding, since a wrong guess would end up in the managed files. */
export function readSource(path: string): Source {
  const bytes = readBytes(path);
  const source = new Source(path, bytes.toString('utf8'));
  const start = bytes.toString('latin1', 0, 4);
  if (start.startsWith('\xff\xfe') || start.startsWith('\xfe\xff') || start.includes('\0')) {
    fail('cannot read this file: it is UTF-16, UTF-32 or binary; save it as UTF-8', { source, offset: 0 });
  }
  if (!isUtf8(bytes)) {
    const offset = source.text.indexOf('\ufffd');
    fail('cannot read this file: it has a byte that is not valid UTF-8; save it as UTF-8', { source, offset });
  }
  return source;
}

export function kindOfPath(path: string): 'file' | 'directory' | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && (stats.isDirectory() ? 'directory' : 'file');
  } catch (error) {
    // Treating an unreadable path as absent would silently choose other data or another source.
    if (errnoOf(error) === 'EACCES') fail(`cannot read ${path}: permission denied`);
    return undefined;
  }
}
