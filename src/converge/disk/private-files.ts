// Keeps other users out of the files that a blueprint's secrets are written to.
import { BilletError } from '../../model/errors.ts';
import type { ModeRule } from './mode.ts';
import { isWithin } from './paths.ts';

/** Logins or name look-ups break unless every user can read these files. */
const PUBLIC_FILES = [
  'environment',
  'fstab',
  'group',
  'hosts',
  'nsswitch.conf',
  'passwd',
  'profile',
  'resolv.conf',
].map((name) => `/etc/${name}`);

const GROUP_READS = 0o040;
const OTHERS_READ = 0o004;
const OTHERS_BITS = 0o007;
const OWNER_BITS = 0o7700;

/** What a `file` or a `concat` says about access to its path. */
interface Declaration {
  mode: ModeRule | undefined;
  namesOwner: boolean;
  namesGroup: boolean;
  recurses: boolean;
}

/** How a file that holds a secret is protected: by its mode in the catalog, or else by `restrictAccess`. */
export interface Privacy {
  mode?: ModeRule;
  /** The secret is one line in a shared file, so a group that was deliberately given access keeps it. */
  isEdited: boolean;
  namesOwner: boolean;
  namesGroup: boolean;
}

interface Access {
  uid: number;
  gid: number;
  mode: number;
}

/** Tracks which files get a secret in this run, so that all the resources that write to a path agree on its mode. */
export class PrivateFiles {
  readonly #secrets = new Map<string, 'written' | 'edited'>();
  readonly #declarations: { path: string; declaration: Declaration }[] = [];

  /** Notes that a secret goes into a file, which the resource writes whole or only edits. */
  add(path: string, how: 'written' | 'edited'): void {
    if (this.#secrets.get(path) !== 'written') this.#secrets.set(path, how);
  }

  has(path: string): boolean {
    return this.#secrets.has(path);
  }

  declare(path: string, declaration: Declaration): void {
    this.#declarations.push({ path, declaration });
  }

  /** How to protect `path`, or `undefined` if it gets no secret. Throws for a file that must stay readable by all. */
  privacyOf(path: string): Privacy | undefined {
    const how = this.#secrets.get(path);
    if (!how) return undefined;
    const declarations = this.#declarationsOf(path);
    const mode = declarations.find((each) => each.mode)?.mode;
    if (!mode && PUBLIC_FILES.includes(path)) {
      const advice = 'pass the secret in "env" or in a file of its own, or give this file a "mode"';
      throw new BilletError('invalid', `cannot put a secret in ${path}: every user must be able to read it; ${advice}`);
    }
    return {
      mode,
      isEdited: how === 'edited',
      namesOwner: declarations.some((each) => each.namesOwner),
      namesGroup: declarations.some((each) => each.namesGroup),
    };
  }

  /** The declarations of `path` itself, or else that of the nearest directory above it with `recurse`. */
  #declarationsOf(path: string): Declaration[] {
    const own = this.#declarations.filter((each) => each.path === path);
    const above = this.#declarations
      .filter((each) => each.declaration.recurses && isWithin(each.path, path))
      .sort((a, b) => b.path.length - a.path.length);
    return (own.length > 0 ? own : above.slice(0, 1)).map(({ declaration }) => declaration);
  }
}

/**
 * The access that a file has once it is made private. The file never gains a reader. The unit's user keeps reading a
 * file of root's through the file's group, since ownership would let that user write to it too.
 */
export function restrictAccess(
  access: Access,
  privacy: Privacy,
  user: { uid: number; gid: number } | undefined,
): Access {
  const { uid, gid, mode } = access;
  if (privacy.isEdited && (mode & OTHERS_BITS) === 0) return access;
  const ownerOnly = { uid, gid, mode: mode & OWNER_BITS };
  if (!user || user.uid === uid) return ownerOnly;
  const isInGroup = gid === user.gid;
  if (!isInGroup && (privacy.namesOwner || privacy.namesGroup)) return ownerOnly;
  const couldRead = (mode & (isInGroup ? GROUP_READS : OTHERS_READ)) !== 0;
  return couldRead ? { uid, gid: user.gid, mode: ownerOnly.mode | GROUP_READS } : ownerOnly;
}
