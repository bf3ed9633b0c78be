// Follows links for a resource that edits or removes what it finds, where another user may have planted one.
import { readlinkSync } from 'node:fs';
import { BilletError } from '../../model/errors.ts';
import { Directory } from './directory.ts';
import { isMissing } from './errors.ts';

/** The kernel's own limit. */
const MAX_LINKS = 40;

/** A link that another user owns. It is checked once its target is known. */
interface ForeignLink {
  path: string;
  uid: number;
}

/**
 * Resolves an absolute path to an entry and its directory, which the caller closes. Returns `undefined` if a directory
 * on the way is missing. Another user's link is followed only to what that user owns, and so could have changed anyway.
 */
export function followLinks(path: string): { directory: Directory; name: string } | undefined {
  const steps: (string | ForeignLink)[] = path.split('/');
  let directory = new Directory('/');
  let name = '.';
  let links = 0;
  const moveTo = (next: Directory, entry: string): void => {
    directory.close();
    [directory, name] = [next, entry];
  };
  try {
    for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
      if (typeof step !== 'string') checkOwner(step, directory, name);
      if (typeof step !== 'string' || step === '') continue;
      moveTo(directory.enter(name), step);
      const stats = directory.stat(name);
      if (!stats?.isSymbolicLink()) continue;
      if (++links > MAX_LINKS) throw new BilletError('failed', `cannot go through ${path}: its links form a loop`);
      if (stats.uid !== 0 && stats.uid !== process.getuid?.())
        steps.unshift({ path: directory.pathOf(name), uid: stats.uid });
      const target = readlinkSync(directory.at(name));
      steps.unshift(...target.split('/'));
      moveTo(target.startsWith('/') ? new Directory('/') : directory.enter('.'), '.');
    }
    return { directory, name };
  } catch (error) {
    directory.close();
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** As `followLinks`, for a path that must be a directory. */
export function followToDirectory(path: string): Directory | undefined {
  return followLinks(`${path}/.`)?.directory;
}

function checkOwner(link: ForeignLink, directory: Directory, name: string): void {
  if (directory.stat(name)?.uid === link.uid) return;
  const why = `it is a link of user ${link.uid} to ${directory.pathOf(name)}, which is not that user's`;
  throw new BilletError('failed', `cannot go through ${link.path}: ${why}; name the real path, or remove the link`);
}
