// A unit's own copy of its charm, and of its resources.

import { createHash } from 'node:crypto';
import {
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { BlobCache } from '../../../agent/blob-cache.ts';
import { layOutSources } from '../../../agent/workspace/sources.ts';
import type { Workspace } from '../../../agent/workspace/workspace.ts';
import type { ArchiveEntry } from '../../../converge/archive/unpack/archive-entry.ts';
import { directoryEntries } from '../../../converge/archive/unpack/entries.ts';
import { unpack } from '../../../converge/archive/unpack/unpack.ts';
import { zipEntries } from '../../../converge/archive/unpack/zip.ts';
import { Directory } from '../../../converge/disk/directory.ts';
import { RunContext } from '../../../converge/resource/run-context.ts';
import type { Charm } from '../../../model/blueprint/charm.ts';
import { canonical } from '../../../model/value.ts';
import { syncPath } from '../../../system/files/files.ts';
import { MirroredFile } from '../../../system/files/mirrored-file.ts';

interface Manifest {
  /** A hash of the charm and its resources. Unset while the files are being replaced. */
  key?: string;
  /** The paths that came from the charm. Other files are the charm's own state, which an upgrade keeps. */
  paths: string[];
}

/** The paths that are made executable, because a zip made on Windows has no modes. */
const PROGRAM = /^(dispatch|src\/charm\.py|(hooks|actions)\/[^/]+)$/;

export class CharmFiles {
  readonly directory: string;
  readonly #workspace: Workspace;
  readonly #blobs: BlobCache;
  readonly #file: MirroredFile<Manifest>;
  #manifest: Manifest;
  readonly #keys = new WeakMap<Charm, string>();

  constructor(workspace: Workspace, blobs: BlobCache) {
    this.directory = join(workspace.identity.dir, 'charm');
    this.#workspace = workspace;
    this.#blobs = blobs;
    this.#file = new MirroredFile(
      join(workspace.stateDir, 'charm-files.json'),
      1,
      { paths: ['string'] },
      workspace.note,
    );
    this.#manifest = this.#file.read() ?? { paths: [] };
  }

  /** False before the first unpacking, and while a replacement is half done. */
  get isWhole(): boolean {
    return this.#manifest.key !== undefined;
  }

  get paths(): string[] {
    return this.#manifest.paths;
  }

  holds(charm: Charm): boolean {
    return this.#manifest.key === this.#keyOf(charm);
  }

  /** The program for `hooks/NAME` or `actions/NAME`, if the charm has one. */
  programFor(path: string): string | undefined {
    return ['dispatch', path].map((name) => join(this.directory, name)).find((program) => existsSync(program));
  }

  resourcePath(name: string, filename: string): string {
    return join(this.#workspace.identity.dir, 'resources', name, filename);
  }

  /**
   * Replaces the files with those of `charm`. A charm that cannot be unpacked changes nothing, and after a crash it is
   * safe to call this again.
   */
  async replace(charm: Charm, signal: AbortSignal): Promise<void> {
    const { identity, stateDir, sourcesDir } = this.#workspace;
    const context = new RunContext({ stateDir, signal });
    const { source, resources } = await layOutSources<{ source: string; resources: Record<string, string> }>(
      { source: charm.source, resources: charm.resources },
      sourcesDir,
      this.#blobs,
    );
    const staging = join(identity.dir, 'charm.new');
    await rm(staging, { recursive: true, force: true });
    mkdirSync(staging, { mode: 0o700 });
    try {
      const paths = await unpack(entriesOf(source, charm.additions), new Directory(staging), {
        strip: 0,
        ownership: {},
        context,
      });
      const earlier = this.#manifest.paths;
      this.#writeManifest({ paths: [...new Set([...earlier, ...paths])] });
      mkdirSync(this.directory, { recursive: true });
      const kept = new Set(paths);
      for (const path of earlier.toReversed()) if (!kept.has(path)) discard(this.directory, path);
      // This part ignores `signal`, because a unit that is being removed needs a whole charm for its last hooks.
      const unabortable = new RunContext({ stateDir });
      for (const path of paths) {
        await unabortable.yieldIfDue();
        moveIn(join(staging, path), join(this.directory, path), PROGRAM.test(path));
      }
      for (const directory of new Set(paths.map(dirname))) syncPath(join(this.directory, directory));
      await this.#replaceResources(resources);
      this.#writeManifest({ key: this.#keyOf(charm), paths });
    } finally {
      await rm(staging, { recursive: true, force: true });
    }
    await rm(sourcesDir, { recursive: true, force: true });
  }

  async #replaceResources(resources: Record<string, string>): Promise<void> {
    await rm(join(this.#workspace.identity.dir, 'resources'), { recursive: true, force: true });
    for (const [name, from] of Object.entries(resources)) {
      const path = this.resourcePath(basename(name), basename(from));
      mkdirSync(dirname(path), { recursive: true });
      await copyFile(from, path, constants.COPYFILE_FICLONE);
      syncPath(path);
    }
  }

  #keyOf(charm: Charm): string {
    const { source, additions, resources } = charm;
    const key =
      this.#keys.get(charm) ??
      createHash('sha256')
        .update(canonical([source.$source, additions, resources]))
        .digest('hex');
    this.#keys.set(charm, key);
    return key;
  }

  #writeManifest(manifest: Manifest): void {
    this.#file.write(manifest);
    this.#manifest = manifest;
  }
}

async function* entriesOf(source: string, additions: Record<string, string>): AsyncGenerator<ArchiveEntry> {
  if (statSync(source).isDirectory()) yield* directoryEntries(new Directory(dirname(source)), basename(source));
  else yield* zipEntries(source);
  for (const [path, text] of Object.entries(additions))
    yield { path, mode: 0o644, kind: 'file', bytes: [Buffer.from(text)] };
}

/** Deletes a path of the old charm. Follows no link, and keeps a directory in which the charm has put files. */
function discard(directory: string, path: string): void {
  const target = join(realpathSync(directory), path);
  if (!existsSync(dirname(target)) || realpathSync(dirname(target)) !== dirname(target)) return;
  const isDirectory = lstatSync(target, { throwIfNoEntry: false })?.isDirectory();
  if (!isDirectory || readdirSync(target).length === 0) rmSync(target, { recursive: true, force: true });
}

/** Moves one path into place. Directories are moved before their contents, so no link remains on the way to `to`. */
function moveIn(from: string, to: string, isProgram: boolean): void {
  const stats = lstatSync(from);
  if (stats.isDirectory() && lstatSync(to, { throwIfNoEntry: false })?.isDirectory()) return;
  rmSync(to, { recursive: true, force: true });
  if (stats.isDirectory()) return void mkdirSync(to);
  if (stats.isFile() && isProgram) chmodSync(from, 0o755);
  if (stats.isFile()) syncPath(from);
  renameSync(from, to);
}
