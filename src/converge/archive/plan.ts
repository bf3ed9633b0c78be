// Plans the update of a folder from one archive to the next. It compares what earlier archives brought, what the new
// archive brings, and what is on disk. It changes nothing.
import { realpathSync, type Stats } from 'node:fs';
import { mountPoints } from '../../system/files/mounts.ts';
import type { Folder } from '../disk/folder.ts';
import { isWithin } from '../disk/paths.ts';
import type { RunContext } from '../resource/run-context.ts';
import { fingerprintOf, type History, isFolder, type Manifest, manifestsOf, wasBrought } from './manifest.ts';
import { atPath, findOpenForWriting } from './tree.ts';

export interface Step {
  path: string;
  /**
   * `install` puts the archive's entry where there is nothing, or a file of the service's. `replace` puts it over an
   * earlier archive's entry. `adopt` sets the owner of an existing folder, and `chmod` sets its mode too.
   */
  action: 'install' | 'replace' | 'adopt' | 'chmod' | 'remove' | 'remove-folder';
}

export interface Plan {
  steps: Step[];
  /** The paths that an archive brought, that have been changed since, and that stay. Declared files are left out. */
  kept: string[];
}

interface Comparison {
  /** The new archive, unpacked. */
  staged: Folder;
  manifest: Manifest;
  history: History;
  context: RunContext;
}

function samePermissions(a: Stats | undefined, b: Stats | undefined): boolean {
  return a?.mode === b?.mode && a?.uid === b?.uid && a?.gid === b?.gid;
}

/** The names in each folder that any of the manifests lists. The top folder's key is empty, and others end in `/`. */
function namesByFolder(manifests: Manifest[]): Map<string, Set<string>> {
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
export async function planUpdate(live: Folder, { staged, manifest, history, context }: Comparison): Promise<Plan> {
  const steps: Step[] = [];
  const kept: string[] = [];
  const names = namesByFolder([manifest, ...manifestsOf(history)]);
  const isOpenForWriting = findOpenForWriting(live);
  const real = realpathSync.native(live.at('.'));
  const mounts = mountPoints().filter((point) => isWithin(real, point));

  const pathsIn = (path: string): string[] => [...(names.get(`${path}/`) ?? [])].map((name) => `${path}/${name}`);
  const isSameAsLast = (path: string): boolean =>
    manifest.get(path) === history.last.get(path) && pathsIn(path).every(isSameAsLast);
  const bringsNoFile = (path: string): boolean =>
    !manifest.has(path) || (isFolder(manifest.get(path)) && pathsIn(path).length === 0);

  function install(path: string): void {
    if (!manifest.has(path)) return;
    steps.push({ path, action: 'install' });
    for (const below of pathsIn(path)) install(below);
  }

  function refuseMountsIn(path: string): void {
    const point = mounts.find((each) => isWithin(`${real}/${path}`, each));
    if (!point) return;
    throw new Error(`it changes "${path}", and a file system is mounted at ${point}; unmount it, or leave that out`);
  }

  async function planEntry(folder: Folder, name: string, path: string): Promise<void> {
    if (mounts.includes(`${real}/${path}`)) {
      if (!bringsNoFile(path) && !isSameAsLast(path)) refuseMountsIn(path);
      return;
    }
    const wanted = manifest.get(path);
    const found = await fingerprintOf(folder, name, context);
    if (found === undefined) return install(path);

    const wasFolder = isFolder(found) && manifestsOf(history).some((each) => isFolder(each.get(path)));
    if (isFolder(found) && (wanted === undefined || isFolder(wanted))) {
      // A mode that the service chose may be what keeps its files private, so only a change in the archive replaces it.
      const last = history.last.get(path);
      const hasNewMode = (isFolder(last) && last !== wanted) || wasBrought(history, path, found);
      if (wanted) steps.push({ path, action: hasNewMode ? 'chmod' : 'adopt' });
      await folder.within(name, (inside) => planFolder(inside, `${path}/`));
      if (!wanted && wasFolder) steps.push({ path, action: 'remove-folder' });
      return;
    }

    const stats = folder.stat(name);
    if (found === wanted) {
      const asked = await atPath(staged, path, (source) => source.stat(name));
      if (!samePermissions(stats, asked) && !isOpenForWriting(stats)) steps.push({ path, action: 'replace' });
    } else if (!isFolder(found) && wasBrought(history, path, found) && !isOpenForWriting(stats)) {
      if (isFolder(wanted)) install(path);
      else steps.push({ path, action: wanted ? 'replace' : 'remove' });
    } else if (wanted === undefined || (isSameAsLast(path) && !wasFolder)) {
      if (!context.managedPaths.has(folder.pathOf(name))) kept.push(path);
    } else {
      refuseMountsIn(path);
      install(path);
    }
  }

  async function planFolder(folder: Folder, prefix: string): Promise<void> {
    for (const name of names.get(prefix) ?? []) {
      await context.yieldIfDue();
      await planEntry(folder, name, prefix + name);
    }
  }

  await planFolder(live, '');
  return { steps, kept };
}
