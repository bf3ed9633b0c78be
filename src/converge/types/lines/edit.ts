// Changes some lines of a file that is not wholly billet's.

import { isUtf8 } from 'node:buffer';
import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { BilletError } from '../../../model/errors.ts';
import { mountPoints } from '../../../system/files/mounts.ts';
import { contentAt, contentOfBytes } from '../../disk/content.ts';
import { Directory, missingDirectory, openDirectory, type Permissions } from '../../disk/directory.ts';
import { explain } from '../../disk/errors.ts';
import { followLinks } from '../../disk/follow-links.ts';
import { entryName } from '../../disk/paths.ts';
import { EMPTY_FILE } from '../../inventory/records.ts';
import { sharedFileLock } from '../../os/locks.ts';
import { refuse } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { RunContext } from '../../resource/run-context.ts';
import type { Edited, EntryChange } from '../../undo/lines.ts';
import { EntrySync } from '../files/entry-sync.ts';

export interface Edit {
  path: string;
  plan(lines: string[]): EntryChange | undefined;
  /** The permissions for a new file. Without them, a missing file is a failure unless it needs no change. */
  create?: Permissions;
  showDiff?: boolean | undefined;
  /** Set if the edit takes an earlier one back. A file that has been deleted then needs no change. */
  isUndo?: boolean;
  /** Opens the file's directory, for a path in which no link may be followed. */
  open?(make: boolean): Directory | undefined;
}

export function checkOneLine(attributes: Record<string, string | string[] | undefined>): void {
  for (const [name, value] of Object.entries(attributes)) {
    if (/[\r\n\0]/.test(String(value))) refuse(`${name} must be a single line`);
  }
}

function read(directory: Directory | undefined, name: string): Buffer | undefined {
  const stats = directory?.stat(name);
  if (!directory || !stats) return undefined;
  if (stats.isFile()) return Buffer.concat([...contentAt(directory, name, stats.size).chunks()]);
  const what = stats.isSymbolicLink() ? 'a link, and none is followed here' : 'not a plain file';
  throw new BilletError('failed', `cannot edit ${directory.pathOf(name)}: it is ${what}; name the real file`);
}

/** Applies an edit to a file's bytes, and keeps the file's encoding and its kind of line end. */
function apply(bytes: Buffer, { plan, path }: Edit): (EntryChange & { bytes: Buffer }) | undefined {
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  const whole = bytes.toString(encoding);
  if (whole.includes('\0'))
    throw new BilletError('failed', `cannot edit ${path}: it is UTF-16 or binary; save it as UTF-8`);
  const mark = whole.startsWith('\ufeff') ? '\ufeff' : '';
  const text = whole.slice(mark.length);
  const end = text.includes('\r\n') && !/(?<!\r)\n/.test(text) ? '\r\n' : '\n';
  const lines = text.split(end);
  if (lines.at(-1) === '') lines.pop();
  const edited = plan(lines);
  if (!edited) return undefined;
  const result = mark + edited.lines.map((line) => line + end).join('');
  if (encoding === 'latin1' && /[^\0-\xff]/.test(result))
    throw new BilletError('failed', `cannot edit ${path}: it is not UTF-8, and the new text needs that; convert it`);
  return { ...edited, bytes: Buffer.from(result, encoding) };
}

/** Makes an edit, and returns the file's path with its links followed. */
export async function editFile(edit: Edit, context: RunContext, evaluation: Evaluation): Promise<string> {
  let { path } = edit;
  await sharedFileLock.run(async () => {
    let directory: Directory | undefined;
    try {
      const inUnit = (make: boolean): Directory | undefined => openDirectory(context, dirname(edit.path), make);
      const open = edit.open ?? (context.isInUnit(edit.path) ? inUnit : undefined);
      const resolved = open ? undefined : followLinks(edit.path);
      directory = resolved?.directory ?? open?.(false);
      const name = resolved?.name ?? entryName(edit.path);
      path = directory?.pathOf(name) ?? edit.path;
      const old = read(directory, name);
      if (!old && edit.isUndo) return;
      const privacy = context.privateFiles.privacyOf(edit.path);
      const attributes = { show_diff: edit.showDiff };
      const entries = new EntrySync(
        { path, attributes, mode: privacy?.mode, ownership: {}, privacy },
        context,
        evaluation,
      );
      // The file may hold the secret already, so make it private even if no line changes.
      if (directory && old) entries.makePrivate(directory, name);
      const edited = apply(old ?? Buffer.alloc(0), edit);
      if (!edited) return;
      const { bytes, summary } = edited;
      const record = evaluation.noop ? (write: () => Promise<void>) => write() : edited.record;
      // Under noop, an earlier resource may not have created the file.
      if (!old && evaluation.noop) return await evaluation.changed(summary);
      if (!old && !edit.create)
        throw new BilletError('not-found', `cannot edit ${path}: there is no such file; declare it as well`);
      // Nothing can be renamed over a mount point, such as a container's /etc/hosts.
      if (old && mountPoints().includes(path))
        return await record(() => evaluation.change(summary, () => writeFileSync(path, bytes)));
      directory ??= open?.(true);
      if (!directory) throw missingDirectory(new Directory(dirname(path)), name);
      const wanted = { kind: 'file', content: contentOfBytes(bytes), summary, initial: edit.create } as const;
      if (!old) context.inventory?.putHolder(path, EMPTY_FILE);
      const parent = directory;
      await record(() => entries.sync(parent, name, wanted));
    } catch (error) {
      throw explain(error, `edit ${edit.path}`);
    } finally {
      directory?.close();
    }
  }, context.signal);
  return path;
}

/**
 * Puts `line` in place of the first line that `isEntry` matches, or at the end. With no `line`, removes every match.
 */
export function setEntry(lines: string[], isEntry: (line: string) => boolean, line: string | undefined): Edited {
  const first = lines.findIndex(isEntry);
  if (line === undefined) return { lines: lines.filter((each) => !isEntry(each)), summary: 'remove' };
  return first < 0
    ? { lines: [...lines, line], summary: 'add' }
    : { lines: lines.with(first, line), summary: 'update' };
}
