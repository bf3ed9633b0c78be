// Notes the archive's own files that a build rewrites, as `npm install` does to its lock file.
import type { Stats } from 'node:fs';
import type { Directory } from '../../disk/directory.ts';
import { isMissing } from '../../disk/errors.ts';
import type { RunContext } from '../../resource/run-context.ts';
import type { HistoryFile } from '../history-file.ts';
import { fingerprintOf, isDirectory } from '../manifest.ts';
import { atPath, findOpenForWriting } from '../tree.ts';
import { inArchive } from './listing.ts';

type Visitor = (path: string, stats: Stats, fingerprint: () => Promise<string | undefined>) => Promise<void>;

/**
 * Returns a function to call when the command has ended. A file that somebody else had changed before the command
 * began, or that is still open for writing, stays the service's.
 */
export async function watchEdits(
  archive: string,
  file: HistoryFile,
  context: RunContext,
): Promise<() => Promise<void>> {
  const history = file.read();
  const edited = new Map(history.edited);
  const intact = new Map<string, Stats>();

  async function visit(top: Directory, paths: Iterable<string>, look: Visitor): Promise<void> {
    for (const path of paths) {
      if (isDirectory(history.last.get(path))) continue;
      await context.yieldIfDue();
      try {
        await atPath(top, path, async (directory, name) => {
          const stats = directory.stat(name);
          if (stats) await look(path, stats, () => fingerprintOf(directory, name, context));
        });
      } catch (error) {
        if (!isMissing(error)) throw error;
      }
    }
  }

  await inArchive(archive, context, (top) =>
    visit(top, history.last.keys(), async (path, stats, fingerprint) => {
      const found = await fingerprint();
      if (found && (found === history.last.get(path) || found === edited.get(path))) intact.set(path, stats);
    }),
  );

  return () =>
    inArchive(archive, context, async (top) => {
      const isOpenForWriting = findOpenForWriting(top);
      let hasEdits = false;
      await visit(top, intact.keys(), async (path, stats, fingerprint) => {
        const before = intact.get(path) as Stats;
        const isSame = stats.ctimeMs === before.ctimeMs && stats.size === before.size && stats.ino === before.ino;
        if (isSame || !stats.isFile() || isOpenForWriting(stats)) return;
        const found = await fingerprint();
        if (found) edited.set(path, found);
        hasEdits = true;
      });
      if (hasEdits) file.write({ ...history, edited });
    });
}
