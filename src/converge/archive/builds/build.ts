// What an exec made in an archive's directory. If nothing has written there since, it is a build, which each release
// makes again. Otherwise it is the service's data, as after `initdb`, and is left alone.
import { createHash } from 'node:crypto';
import { existsSync, realpathSync, type Stats } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { StateFile } from '../../../system/files/files.ts';
import { mountWithin } from '../../../system/files/mounts.ts';
import { Directory, openDirectory } from '../../disk/directory.ts';
import { isWithin } from '../../disk/paths.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { atPath } from '../tree.ts';
import { digestOfEntries, entriesOf, walk } from './listing.ts';

/** Runtimes write caches into a build, and those do not make it data. */
const CACHES = /(^|\/)(\.cache|cache|\.vite|__pycache__)$/;
/** In the command's other outputs, which billet never deletes, logs and temporary files do not count either. */
const CACHES_AND_LOGS = /(^|\/)(\.cache|cache|\.vite|__pycache__|logs?|tmp|[^/]*\.(log|pid))$/;
const CHANGED = 'changed';

interface BuildRecord {
  /** The digest of the archive that the command last ran for. It is absent if the command failed. */
  release?: string;
  /** The digest of each topmost entry that the command made. It is absent if nobody saw the command end. */
  outputs?: Record<string, string>;
  /** Set if the command was seen to make the output that holds its `creates`, so that it may be deleted. */
  isRemovable?: boolean;
}

/** An exec's `creates`, as an absolute path, and how long that exec may run. */
export interface Target {
  creates: string;
  timeoutMs: number;
}

export class Build {
  readonly #archive: string;
  readonly #target: Target;
  /** The `creates` path, relative to the archive's directory as all outputs are. */
  readonly #path: string;
  readonly #file: StateFile<BuildRecord>;
  readonly #context: RunContext;

  constructor(archive: string, target: Target, context: RunContext) {
    this.#archive = archive;
    this.#target = target;
    this.#path = relative(archive, target.creates);
    const key = createHash('sha256').update(target.creates).digest('hex');
    this.#file = new StateFile(join(context.stateDir, `build-${key}.json`), 1);
    this.#context = context;
  }

  /**
   * Records that what exists now belongs to `release`, for a directory in which 0.1.0 ran commands without a record.
   */
  inherit(release: string): void {
    if (existsSync(this.#target.creates) && !this.#file.read()) this.#file.write({ release });
  }

  /** Whether the command last ran for another release, and if so whether its outputs are a build or data. */
  async check(release: string): Promise<'current' | 'outdated' | 'data'> {
    let record = this.#file.read();
    if (!record) return 'current';
    if (!record.outputs) {
      record = { ...record, outputs: await this.#guessOutputs() };
      this.#file.write(record);
    }
    if (record.release === release) return 'current';
    if (await this.isUntouched()) return 'outdated';
    this.#file.write({ ...record, release });
    return 'data';
  }

  /**
   * Whether the outputs are as the command left them. One that has been deleted holds no data, so it does not count.
   */
  async isUntouched(): Promise<boolean> {
    const { outputs = {} } = this.#file.read() ?? {};
    const paths = Object.keys(outputs);
    if (!this.#mainOutput(paths) || this.#isBehindLink()) return false;
    const now = await this.#digests(paths);
    return Object.entries(now).every(([path, digest]) => digest === outputs[path]);
  }

  /** Accepts the present state of the outputs, after another exec has added to them, as `pip` does to a virtualenv. */
  async acceptChanges(): Promise<void> {
    const record = this.#file.read();
    this.#file.write({ ...record, outputs: await this.#digests(Object.keys(record?.outputs ?? {})) });
  }

  /** Removes an outdated build, and returns a function to call when the command has ended, to record what it made. */
  async begin(release: string): Promise<(succeeded: boolean) => Promise<void>> {
    const previous = this.#file.read();
    const earlier = Object.keys(previous?.outputs ?? {});
    if (previous?.isRemovable && previous.release !== release && (await this.isUntouched())) {
      await this.#remove(this.#mainOutput(earlier) as string);
    }
    const existed = existsSync(this.#target.creates);
    const before = new Set<string>();
    await this.#walkArchive((path) => {
      before.add(path);
      return true;
    });
    this.#file.write({ release });

    return async (succeeded) => {
      const made: string[] = [];
      await this.#walkArchive((path) => {
        if (!before.has(path)) made.push(path);
        return before.has(path) && !earlier.includes(path);
      });
      const outputs = await this.#digests([...new Set([...made, ...earlier])]);
      const main = this.#mainOutput(Object.keys(outputs));
      const isRemovable = main !== undefined && made.includes(main);
      // A command that failed without touching the last release's build need not run again for a rollback.
      const isIntact = existed && main !== undefined && outputs[main] === previous?.outputs?.[main];
      const failedAt = isIntact ? previous?.release : undefined;
      this.#file.write({ release: succeeded ? release : failedAt, outputs, isRemovable });
    };
  }

  /** Nothing behind a link is watched, so it may be data. */
  #isBehindLink(): boolean {
    const parent = dirname(this.#target.creates);
    const direct = join(realpathSync.native(this.#archive), dirname(this.#path));
    return existsSync(parent) && realpathSync.native(parent) !== direct;
  }

  /** The output that is the `creates` path or holds it. */
  #mainOutput(outputs: string[]): string | undefined {
    return outputs.find((output) => isWithin(output, this.#path));
  }

  /** With no record of the outputs, only `creates` is known. A file newer than the command can be is the service's. */
  #guessOutputs(): Promise<Record<string, string>> {
    return this.#inArchive(async (top) => {
      const entries = await entriesOf(top, this.#path, CACHES, this.#context);
      const digest = digestOfEntries(entries);
      if (!digest) return {};
      const latestEnd = (entries.get(this.#path) as Stats).birthtimeMs + this.#target.timeoutMs;
      const isData = [...entries.values()].some((stats) => stats.isFile() && stats.mtimeMs > latestEnd);
      return { [this.#path]: isData ? CHANGED : digest };
    });
  }

  #digests(outputs: string[]): Promise<Record<string, string>> {
    return this.#inArchive(async (top) => {
      const digests: [string, string][] = [];
      for (const output of outputs) {
        const isMain = isWithin(output, this.#path);
        if (!isMain && (CACHES_AND_LOGS.test(output) || this.#context.declaredContent.has(top.pathOf(output))))
          continue;
        const digest = digestOfEntries(await entriesOf(top, output, isMain ? CACHES : CACHES_AND_LOGS, this.#context));
        if (digest) digests.push([output, digest]);
      }
      return Object.fromEntries(digests);
    });
  }

  async #remove(output: string): Promise<void> {
    if (mountWithin(join(realpathSync.native(this.#archive), output))) return;
    const removeFrom = (directory: Directory, name: string): Promise<void> => directory.remove(name, this.#context);
    if (existsSync(dirname(join(this.#archive, output))))
      await this.#inArchive((top) => atPath(top, output, removeFrom));
  }

  #walkArchive(visit: (path: string) => boolean): Promise<void> {
    return this.#inArchive((top) => walk(top, '.', visit, this.#context));
  }

  async #inArchive<T>(use: (top: Directory) => Promise<T>): Promise<T> {
    const top = openDirectory(this.#context, this.#archive) ?? new Directory(this.#archive);
    try {
      return await use(top);
    } finally {
      top.close();
    }
  }
}
