// Searches new output for a `log` probe's pattern, in the unit's log or in a file that the service writes.
import type { Probe } from '../../model/blueprint/workload.ts';
import type { Value } from '../../model/value.ts';
import { type UnitFile, withUnitFile } from '../unit-files.ts';
import type { UnitLog } from './log.ts';

const CHUNK_BYTES = 256 * 1024;
const CHUNKS_AT_ONCE = 40;
const MAX_LINE_LENGTH = 16 * 1024;
const FINGERPRINT_BYTES = 64;

/** A position in a file that may be replaced or truncated at any time. The other fields detect that. */
type FileBookmark = { offset: number; inode: number; modified: number; before: string };

function bookmarkAt(file: UnitFile, offset: number): FileBookmark {
  const length = Math.min(offset, FINGERPRINT_BYTES);
  const before = file.read(offset - length, length).toString('base64');
  return { offset, inode: file.stats.ino, modified: file.stats.mtimeMs, before };
}

function readOn(file: UnitFile, bookmark: FileBookmark | null): { text: string; cursor: Value } {
  const now = bookmark && bookmarkAt(file, bookmark.offset);
  const rewritten = now?.modified !== bookmark?.modified && file.stats.size === bookmark?.offset;
  const holds = now && now.inode === bookmark.inode && now.before === bookmark.before && !rewritten;
  const offset = holds ? now.offset : 0;
  const bytes = file.read(offset, Math.max(0, Math.min(CHUNK_BYTES, file.stats.size - offset)));
  return { text: bytes.toString(), cursor: bookmarkAt(file, offset + bytes.length) };
}

/** The current end of the probe's log. A probe starts there, so that an earlier run's output cannot match. */
export function bookmarkFor(probe: Probe | undefined, dir: string, log: UnitLog): Value {
  if (probe?.kind !== 'log') return null;
  if (probe.file === undefined) return log.end();
  return withUnitFile(dir, probe.file, (file) => bookmarkAt(file, file.stats.size)) ?? null;
}

/** Returns a function that says whether the pattern has appeared since that function's last call. */
export function watchLog(probe: Probe & { kind: 'log' }, dir: string, log: UnitLog, bookmark: Value): () => boolean {
  const pattern = new RegExp(probe.pattern, 'm');
  let cursor = bookmark;
  let unfinished = '';
  const next = (): { text: string; cursor: Value } | undefined =>
    probe.file === undefined
      ? log.read({ cursor })
      : withUnitFile(dir, probe.file, (file) => readOn(file, cursor as FileBookmark | null));

  return () => {
    let found = false;
    for (let chunks = 0; chunks < CHUNKS_AT_ONCE; chunks++) {
      const more = next();
      cursor = more?.cursor ?? cursor;
      if (!more?.text) break;
      const text = unfinished + more.text;
      found ||= pattern.test(text);
      unfinished = found ? '' : text.slice(text.lastIndexOf('\n') + 1).slice(-MAX_LINE_LENGTH);
    }
    return found;
  };
}
