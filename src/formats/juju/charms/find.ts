// Finds a charm's files on disk.
import { join } from 'node:path';
import { BilletError } from '../../../model/errors.ts';
import { type Files, pathFrom } from '../../files/files.ts';
import { Zip } from '../../files/zip.ts';
import { quote } from '../../problems/problems.ts';
import type { Place } from '../../yaml/node.ts';
import { isPath, storeName } from '../charm-name.ts';

/** A packed charm can be large, since it holds its libraries, and often its programs. */
const MAX_CHARM_BYTES = 1 << 30;

/** Returns the charm's path, or undefined if it is not on disk. A missing charm can still be planned. */
export function findCharm(
  written: string,
  place: Place,
  directory: string | undefined,
  files: Files,
): string | undefined {
  if (isPath(written)) return files.kindOf(pathFrom(place, written)) && pathFrom(place, written);
  const name = storeName(written);
  if (directory === undefined || name === undefined) return undefined;
  // These are the names that `git clone`, `charmcraft pack` and `juju download` leave.
  const fits = (entry: string): boolean =>
    entry === name || entry === `charm-${name}` || /^([^_]+)(_.*)?\.charm$/.exec(entry)?.[1] === name;
  const [found, ...others] = files.list(directory).filter(fits);
  if (others.length === 0) return found && join(directory, found);
  const all = [found, ...others].join(', ');
  throw new BilletError('invalid', `cannot choose the charm ${name}: ${directory} has ${all}; keep one`);
}

/** Returns Files in which `path` is a directory, even if it is an archive. */
export function openCharm(path: string, files: Files): Files {
  if (files.kindOf(path) === 'directory') return files;
  const zip = new Zip(path, files, MAX_CHARM_BYTES);
  const stray = zip.writtenNames.find((name) => /^[/\\]|(^|[/\\])\.\.([/\\]|$)/.test(name));
  if (stray === undefined) return zip;
  throw new BilletError('invalid', `cannot use ${path}: its member ${quote(stray)} leads out of the charm's directory`);
}
