import { readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { BilletError } from '../../../model/errors.ts';
import { isRoot } from '../../../system/processes/users.ts';
import { globOf } from '../../../system/ruby/glob.ts';
import { contentAt } from '../../disk/content.ts';
import { explain } from '../../disk/errors.ts';
import type { Folder } from '../../disk/folder.ts';
import { isWithin } from '../../disk/paths.ts';
import type { AttributesOf } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { findSourceEntry, type SourceEntry } from '../../sources/open.ts';
import type { EntrySync, Wanted } from './entry-sync.ts';

type Attributes = AttributesOf<'file'>;

export function wantedFrom({ folder, name, stats }: SourceEntry, attributes: Attributes, context: RunContext): Wanted {
  const use = attributes.source_permissions;
  const permissions = { mode: stats.mode & 0o7777, ...(isRoot() && { uid: stats.uid, gid: stats.gid }) };
  // A script that ships with a blueprint arrives ready to run.
  const runnable = context.unit && !use && stats.isFile() && stats.mode & 0o100 ? { mode: 0o755 } : undefined;
  const copied =
    use === 'use' ? { kept: permissions } : { initial: use === 'use_when_creating' ? permissions : runnable };
  if (stats.isFile()) return { kind: 'file', content: contentAt(folder, name, stats.size), ...copied };
  if (stats.isDirectory()) return { kind: 'directory', ...copied };
  if (stats.isSymbolicLink()) return { kind: 'link', target: readlinkSync(folder.at(name)), ...copied };
  throw new BilletError('failed', `cannot copy ${folder.pathOf(name)}: it is not a file, a directory or a link`);
}

/**
 * The folders above the current entry, in the sources and the target. A source that reaches one again would recurse for
 * ever.
 */
interface Trail {
  depth: number;
  inodes: string[];
}

function inodeOf({ dev, ino }: Stats): string {
  return `${dev}:${ino}`;
}

interface Tree {
  /** The top folder as the catalog names it, which may be through a link. */
  declaredPath: string;
  entries: EntrySync;
  attributes: Attributes;
  context: RunContext;
  evaluation: Evaluation;
}

/** Syncs what lies below a folder. One entry's failure does not stop the others. */
export async function syncTree(tree: Tree, top: Folder, topName: string, topOrigins: SourceEntry[]): Promise<void> {
  const { declaredPath, entries, attributes, context, evaluation } = tree;
  const { recurse, recurselimit = Infinity, purge, force, links } = attributes;
  const ignored = (attributes.ignore ?? []).map((pattern) => globOf(pattern));

  const realPath = top.pathOf(topName);
  const spellingsOf = (path: string): string[] =>
    declaredPath === realPath ? [path] : [path, join(declaredPath, path.slice(realPath.length))];
  const isManaged = (path: string): boolean => spellingsOf(path).some((each) => context.managedPaths.has(each));
  const holdsManaged = (path: string): boolean =>
    spellingsOf(path).some((each) => [...context.managedPaths].some((other) => isWithin(each, other)));

  async function syncEntry(folder: Folder, name: string, sources: Folder[], trail: Trail): Promise<void> {
    const origins = sources.flatMap((source) => findSourceEntry(source, name, links === 'follow', context) ?? []);
    const [origin] = origins;
    if (origin) await entries.sync(folder, name, wantedFrom(origin, attributes, context));
    else if (!purge || (folder.stat(name)?.isDirectory() && holdsManaged(folder.pathOf(name)))) {
      await entries.sync(folder, name, {});
    } else {
      await entries.sync(folder, name, { kind: 'absent' });
      if (force) return;
    }
    await descend(folder, name, origins, trail);
  }

  async function descend(parent: Folder, name: string, origins: SourceEntry[], trail: Trail): Promise<void> {
    const stats = parent.stat(name);
    if (trail.depth >= recurselimit || !stats?.isDirectory()) return;
    const folders = origins.filter((origin) => origin.stats.isDirectory());
    const read = folders.map((origin) => inodeOf(origin.stats));
    if (read.some((inode) => trail.inodes.includes(inode))) {
      throw new BilletError('failed', `cannot copy into ${parent.pathOf(name)}: the source leads back into itself`);
    }
    const below = { depth: trail.depth + 1, inodes: [...trail.inodes, ...read, inodeOf(stats)] };
    const opened: Folder[] = [];
    try {
      for (const origin of folders) opened.push(origin.folder.enter(origin.name));
      const sources = [...opened];
      const folder = parent.enter(name);
      opened.push(folder);
      const names = new Set([...sources, ...(recurse === 'remote' ? [] : [folder])].flatMap((each) => each.list()));
      for (const child of [...names].sort()) {
        if (ignored.some((glob) => glob.test(child)) || isManaged(folder.pathOf(child))) continue;
        await context.yieldIfDue();
        await syncEntry(folder, child, sources, below).catch((error) =>
          evaluation.fail(explain(error, `manage ${folder.pathOf(child)}`)),
        );
      }
    } finally {
      for (const folder of opened) folder.close();
    }
  }

  await descend(top, topName, topOrigins, { depth: 0, inodes: [] });
}
