// Plans the update of a directory from one archive to the next. It compares what earlier archives brought, what the new
// archive brings, and what is on disk. It changes nothing.
import { realpathSync, type Stats } from 'node:fs';
import { mountPoints } from '../../system/files/mounts.ts';
import type { Directory } from '../disk/directory.ts';
import { isWithin } from '../disk/paths.ts';
import type { RunContext } from '../resource/run-context.ts';
import { fingerprintOf, type History, isDirectory, type Manifest, manifestsOf, wasBrought } from './manifest.ts';
import { atPath, findOpenForWriting } from './tree.ts';

export interface Step {
  path: string;
  /**
   * `install` puts the archive's entry where there is nothing. `replace` puts it over an earlier archive's file or
   * link. `adopt` sets the owner of an existing directory, and `chmod` sets its mode too.
   */
  action: 'install' | 'replace' | 'adopt' | 'chmod' | 'remove' | 'remove-directory';
  /** For `replace` and `remove`: the entry as it was before its content was checked. */
  checked?: Stats;
}

export interface Plan {
  steps: Step[];
  /** The paths that have been changed since an archive brought them, and that the new archive leaves or drops. */
  kept: string[];
  /** The paths that hold something which no archive brought, and that the new archive changes. They get no step. */
  conflicts: string[];
}

interface Comparison {
  /** The new archive, unpacked. */
  staged: Directory;
  manifest: Manifest;
  history: History;
  /** The absolute paths whose content the previous run's catalog set. */
  declaredBefore: string[];
  isRollback: boolean;
  context: RunContext;
}

function samePermissions(a: Stats | undefined, b: Stats | undefined): boolean {
  return a?.mode === b?.mode && a?.uid === b?.uid && a?.gid === b?.gid;
}

/**
 * The names in each directory that any of the manifests lists. The top directory's key is empty, and others end in `/`.
 */
function namesByDirectory(manifests: Manifest[]): Map<string, Set<string>> {
  const names = new Map<string, Set<string>>();
  for (const path of manifests.flatMap((manifest) => [...manifest.keys()])) {
    const prefix = path.slice(0, path.lastIndexOf('/') + 1);
    names.set(prefix, (names.get(prefix) ?? new Set<string>()).add(path.slice(prefix.length)));
  }
  return names;
}

/**
 * Plans an update. It looks only at paths that some archive lists, so its time does not grow with the service's data.
 */
export async function planUpdate(live: Directory, comparison: Comparison): Promise<Plan> {
  const { staged, manifest, history, declaredBefore, isRollback, context } = comparison;
  const { declaredContent } = context;
  const steps: Step[] = [];
  const kept: string[] = [];
  const conflicts: string[] = [];
  const removed = new Set<string>();
  const names = namesByDirectory([manifest, ...manifestsOf(history)]);
  const isOpenForWriting = findOpenForWriting(live);
  const real = realpathSync.native(live.at('.'));
  const mounts = mountPoints().filter((point) => isWithin(real, point));

  const pathsIn = (path: string): string[] => [...(names.get(`${path}/`) ?? [])].map((name) => `${path}/${name}`);
  const isSameAsLast = (path: string): boolean =>
    manifest.get(path) === history.last.get(path) && pathsIn(path).every(isSameAsLast);
  const bringsNoFile = (path: string): boolean =>
    !manifest.has(path) || (isDirectory(manifest.get(path)) && pathsIn(path).length === 0);

  function install(path: string): void {
    if (!manifest.has(path)) return;
    steps.push({ path, action: 'install' });
    for (const below of pathsIn(path)) install(below);
  }

  function remove(step: Step): void {
    steps.push(step);
    removed.add(step.path);
  }

  /** Leaves an entry that no archive brought, and notes whether the new archive wanted to change it. */
  function leave(path: string): void {
    const absolute = live.pathOf(path);
    if (declaredContent.isWritten(absolute)) return;
    if (!manifest.has(path) || isSameAsLast(path)) {
      if (!declaredContent.has(absolute)) kept.push(path);
      return;
    }
    const point = mounts.find((each) => isWithin(`${real}/${path}`, each));
    if (point && !isRollback) {
      throw new Error(`it changes "${path}", and a file system is mounted at ${point}; unmount it, or leave that out`);
    }
    conflicts.push(path);
  }

  /** Whether a changed file may be replaced because a resource changed it, which will then edit the new file too. */
  function wasEditedByCatalog(path: string): boolean {
    const absolute = live.pathOf(path);
    if (declaredContent.edited.has(absolute)) return !isSameAsLast(path);
    return declaredBefore.includes(absolute) && !declaredContent.isWritten(absolute);
  }

  async function planExistingDirectory(parent: Directory, name: string, path: string, found: string): Promise<void> {
    const wanted = manifest.get(path);
    if (isDirectory(wanted)) {
      // A mode that the service chose may be what keeps its files private, so only a change in the archive replaces it.
      const last = history.last.get(path);
      const hasNewMode = (isDirectory(last) && last !== wanted) || wasBrought(history, path, found);
      steps.push({ path, action: hasNewMode ? 'chmod' : 'adopt' });
      return parent.within(name, (directory) => planDirectory(directory, `${path}/`));
    }
    const isEmptied = await parent.within(name, async (directory) => {
      await planDirectory(directory, `${path}/`);
      const wasDirectory = manifestsOf(history).some((each) => isDirectory(each.get(path)));
      return wasDirectory && directory.list().every((entry) => removed.has(`${path}/${entry}`));
    });
    if (isEmptied) {
      remove({ path, action: 'remove-directory' });
      install(path);
    } else if (wanted) leave(path);
  }

  async function planEntry(directory: Directory, name: string, path: string): Promise<void> {
    if (mounts.includes(`${real}/${path}`)) {
      if (!bringsNoFile(path) && !isSameAsLast(path)) leave(path);
      return;
    }
    const wanted = manifest.get(path);
    const checked = directory.stat(name);
    const found = await fingerprintOf(directory, name, context);
    if (found === undefined) return install(path);
    if (isDirectory(found)) return planExistingDirectory(directory, name, path, found);

    const isInUse = isOpenForWriting(checked);
    const isBuilt = history.edited?.get(path) === found;
    if (found === wanted) {
      const asked = await atPath(staged, path, (source) => source.stat(name));
      if (!samePermissions(checked, asked) && !isInUse) steps.push({ path, action: 'replace', checked });
    } else if (isBuilt && isSameAsLast(path)) {
      // The build's edit stays, since the build may not run again.
    } else if (isInUse || !(wasBrought(history, path, found) || isBuilt || wasEditedByCatalog(path))) {
      leave(path);
    } else if (wanted && !isDirectory(wanted)) {
      steps.push({ path, action: 'replace', checked });
    } else {
      remove({ path, action: 'remove', checked });
      install(path);
    }
  }

  async function planDirectory(directory: Directory, prefix: string): Promise<void> {
    for (const name of names.get(prefix) ?? []) {
      await context.yieldIfDue();
      await planEntry(directory, name, prefix + name);
    }
  }

  await planDirectory(live, '');
  return { steps, kept, conflicts };
}
