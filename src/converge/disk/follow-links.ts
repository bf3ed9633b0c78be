// Follows links for a resource that edits or removes what it finds, where another user may have planted one.
import { readlinkSync } from 'node:fs';
import { BilletError } from '../../model/errors.ts';
import { isMissing } from './errors.ts';
import { Folder } from './folder.ts';

/** The kernel's own limit. */
const MAX_LINKS = 40;

/** A link that another user owns. It is checked once its target is known. */
interface ForeignLink {
  path: string;
  uid: number;
}

/**
 * Resolves an absolute path to an entry and its folder, which the caller closes. Returns `undefined` if a folder on the
 * way is missing. Another user's link is followed only to what that user owns, and so could have changed anyway.
 */
export function followLinks(path: string): { folder: Folder; name: string } | undefined {
  const steps: (string | ForeignLink)[] = path.split('/');
  let folder = new Folder('/');
  let name = '.';
  let links = 0;
  const moveTo = (next: Folder, entry: string): void => {
    folder.close();
    [folder, name] = [next, entry];
  };
  try {
    for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
      if (typeof step !== 'string') checkOwner(step, folder, name);
      if (typeof step !== 'string' || step === '') continue;
      moveTo(folder.enter(name), step);
      const stats = folder.stat(name);
      if (!stats?.isSymbolicLink()) continue;
      if (++links > MAX_LINKS) throw new BilletError('failed', `cannot go through ${path}: its links form a loop`);
      if (stats.uid !== 0 && stats.uid !== process.getuid?.())
        steps.unshift({ path: folder.pathOf(name), uid: stats.uid });
      const target = readlinkSync(folder.at(name));
      steps.unshift(...target.split('/'));
      moveTo(target.startsWith('/') ? new Folder('/') : folder.enter('.'), '.');
    }
    return { folder, name };
  } catch (error) {
    folder.close();
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** As `followLinks`, for a path that must be a folder. */
export function followToFolder(path: string): Folder | undefined {
  return followLinks(`${path}/.`)?.folder;
}

function checkOwner(link: ForeignLink, folder: Folder, name: string): void {
  if (folder.stat(name)?.uid === link.uid) return;
  const why = `it is a link of user ${link.uid} to ${folder.pathOf(name)}, which is not that user's`;
  throw new BilletError('failed', `cannot go through ${link.path}: ${why}; name the real path, or remove the link`);
}
