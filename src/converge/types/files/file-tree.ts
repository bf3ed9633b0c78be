import { readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { BilletError } from '../../../model/errors.ts';
import { isRoot } from '../../../system/processes/users.ts';
import { globOf } from '../../../system/ruby/glob.ts';
import { contentAt } from '../../disk/content.ts';
import type { Directory } from '../../disk/directory.ts';
import { explain } from '../../disk/errors.ts';
import { isWithin } from '../../disk/paths.ts';
import type { AttributesOf } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { findSourceEntry, type SourceEntry } from '../../sources/open.ts';
import type { EntrySync, Wanted } from './entry-sync.ts';

type Attributes = AttributesOf<'file'>;

export function wantedFrom(
  { directory, name, stats }: SourceEntry,
  attributes: Attributes,
  context: RunContext,
): Wanted {
  const use = attributes.source_permissions;
  const permissions = { mode: stats.mode & 0o7777, ...(isRoot() && { uid: stats.uid, gid: stats.gid }) };
  // A script that ships with a blueprint arrives ready to run.
  const runnable = context.unit && !use && stats.isFile() && stats.mode & 0o100 ? { mode: 0o755 } : undefined;
  const copied =
    use === 'use' ? { kept: permissions } : { initial: use === 'use_when_creating' ? permissions : runnable };
  if (stats.isFile()) return { kind: 'file', content: contentAt(directory, name, stats.size), ...copied };
  if (stats.isDirectory()) return { kind: 'directory', ...copied };
  if (stats.isSymbolicLink()) return { kind: 'link', target: readlinkSync(directory.at(name)), ...copied };
  throw new BilletError('failed', `cannot copy ${directory.pathOf(name)}: it is not a file, a directory or a link`);
}

/**
 * The directories above the current entry, in the sources and the target. A source that reaches one again would recurse
 * for ever.
 */
interface Trail {
  depth: number;
  inodes: string[];
}

function inodeOf({ dev, ino }: Stats): string {
  return `${dev}:${ino}`;
}

interface Tree {
  /** The top directory as the catalog names it, which may be through a link. */
  declaredPath: string;
  entries: EntrySync;
  attributes: Attributes;
  context: RunContext;
  evaluation: Evaluation;
}

/** Syncs what lies below a directory. One entry's failure does not stop the others. */
export async function syncTree(tree: Tree, top: Directory, topName: string, topOrigins: SourceEntry[]): Promise<void> {
  const { declaredPath, entries, attributes, context, evaluation } = tree;
  const { recurse, recurselimit = Infinity, purge, force, links } = attributes;
  const ignored = (attributes.ignore ?? []).map((pattern) => globOf(pattern));

  const realPath = top.pathOf(topName);
  const spellingsOf = (path: string): string[] =>
    declaredPath === realPath ? [path] : [path, join(declaredPath, path.slice(realPath.length))];
  const isManaged = (path: string): boolean => spellingsOf(path).some((each) => context.managedPaths.has(each));
  const holdsManaged = (path: string): boolean =>
    spellingsOf(path).some((each) => [...context.managedPaths].some((other) => isWithin(each, other)));

  async function syncEntry(directory: Directory, name: string, sources: Directory[], trail: Trail): Promise<void> {
    const origins = sources.flatMap((source) => findSourceEntry(source, name, links === 'follow', context) ?? []);
    const [origin] = origins;
    if (origin) await entries.sync(directory, name, wantedFrom(origin, attributes, context));
    else if (!purge || (directory.stat(name)?.isDirectory() && holdsManaged(directory.pathOf(name)))) {
      await entries.sync(directory, name, {});
    } else {
      await entries.sync(directory, name, { kind: 'absent' });
      if (force) return;
    }
    await descend(directory, name, origins, trail);
  }

  async function descend(parent: Directory, name: string, origins: SourceEntry[], trail: Trail): Promise<void> {
    const stats = parent.stat(name);
    if (trail.depth >= recurselimit || !stats?.isDirectory()) return;
    const directories = origins.filter((origin) => origin.stats.isDirectory());
    const read = directories.map((origin) => inodeOf(origin.stats));
    if (read.some((inode) => trail.inodes.includes(inode))) {
      throw new BilletError('failed', `cannot copy into ${parent.pathOf(name)}: the source leads back into itself`);
    }
    const below = { depth: trail.depth + 1, inodes: [...trail.inodes, ...read, inodeOf(stats)] };
    const opened: Directory[] = [];
    try {
      for (const origin of directories) opened.push(origin.directory.enter(origin.name));
      const sources = [...opened];
      const directory = parent.enter(name);
      opened.push(directory);
      const names = new Set([...sources, ...(recurse === 'remote' ? [] : [directory])].flatMap((each) => each.list()));
      for (const child of [...names].sort()) {
        if (ignored.some((glob) => glob.test(child)) || isManaged(directory.pathOf(child))) continue;
        await context.yieldIfDue();
        await syncEntry(directory, child, sources, below).catch((error) =>
          evaluation.fail(explain(error, `manage ${directory.pathOf(child)}`)),
        );
      }
    } finally {
      for (const directory of opened) directory.close();
    }
  }

  await descend(top, topName, topOrigins, { depth: 0, inodes: [] });
}
