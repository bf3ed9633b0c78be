// What an exec made in an archive's directory. If nothing has written there since, it is a build, which each release
// makes again. Otherwise it is the service's data, as after `initdb`, and is left alone.
import { createHash } from 'node:crypto';
import { existsSync, realpathSync, type Stats } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { BilletError } from '../../../model/errors.ts';
import { StateFile } from '../../../system/files/files.ts';
import type { Directory } from '../../disk/directory.ts';
import { isWithin } from '../../disk/paths.ts';
import type { RunContext } from '../../resource/run-context.ts';
import type { HistoryFile } from '../history-file.ts';
import { findOpenForWriting } from '../tree.ts';
import { isWrittenOnce } from '../unlisted.ts';
import { digestOfEntries, entriesOf, inArchive, walk } from './listing.ts';
import { SetAside } from './set-aside.ts';

/** Runtimes write caches into a build, and those do not make it data. */
const CACHES = /(^|\/)(\.cache|cache|\.vite|__pycache__)$/;
/** Logs and temporary files beside a build are never among its outputs. */
const LOGS = /(^|\/)(logs?|tmp|[^/]*\.(log|pid))$/;

interface BuildRecord {
  /** The digest of the archive that the outputs were made for. It is absent if the command did not succeed. */
  release?: string;
  /** The digest of each topmost entry that appeared while the command ran. It is absent if nobody saw it end. */
  outputs?: Record<string, string>;
  /** The outputs that the service cannot have made: those of a first release, and those that were made again. */
  certain?: string[];
  /** Set if the outputs were inferred from their times. */
  isInferred?: boolean;
  /** The outputs that are set aside while the command runs. */
  held?: string[];
}

/** An archive that this run has evaluated. */
export interface Unpacked {
  directory: string;
  /** The resource's name, as the cause of a refresh gives it. */
  reference: string;
  release: string;
  historyFile: HistoryFile;
}

/** An exec that may build. It is known by its `creates`, an absolute path, or else by its title. */
export type Target = { creates: string; timeoutMs: number } | { creates?: undefined; title: string };

/** `data` is reported once for each release, and the outputs then count as `current`. */
export type BuildState = 'current' | 'outdated' | 'data';

export class Build {
  readonly archive: Unpacked;
  readonly #target: Target;
  /** The `creates` path, relative to the archive's directory as all outputs are. */
  readonly #path: string | undefined;
  readonly #key: string;
  readonly #file: StateFile<BuildRecord>;
  readonly #context: RunContext;

  constructor(archive: Unpacked, target: Target, context: RunContext) {
    this.archive = archive;
    this.#target = target;
    this.#path = target.creates && relative(archive.directory, target.creates);
    const name = target.creates === undefined ? `${archive.directory}\0${target.title}` : target.creates;
    this.#key = createHash('sha256').update(name).digest('hex');
    this.#file = new StateFile(join(context.stateDir, `build-${this.#key}.json`), 1);
    this.#context = context;
  }

  /** Records that what exists now belongs to this release, in a directory where 0.1.0 ran commands without a record. */
  async inherit(): Promise<void> {
    if (!existsSync(this.#target.creates ?? '') || this.#file.read()) return;
    this.#file.write({ release: this.archive.release, outputs: await this.#inferOutputs(), isInferred: true });
  }

  /**
   * Whether the command must run again although its `creates` exists. Throws if that might destroy data and leaving it
   * might keep a stale build, except in a rollback, which must always be possible.
   */
  async check(): Promise<BuildState> {
    const { release, directory, historyFile } = this.archive;
    const record = await this.#read();
    if (!record || record.release === release) return 'current';
    const main = this.#mainOutput(Object.keys(record.outputs ?? {}));
    const entries = await this.#entries(main ?? (this.#path as string));
    const isBehindLink = this.#isBehindLink();
    if (record.release !== undefined && !isBehindLink && !holdsFiles(entries)) return 'current';

    const untouched = await this.#untouched(record);
    const isBuild = main !== undefined && untouched.includes(main) && !isBehindLink;
    let refusal: string | undefined;
    if (isBuild) {
      const written = await this.#writtenFile(record, untouched);
      if (!written) return 'outdated';
      refusal = `it would make ${join(directory, written)} again, which has been written to since; make that file in an exec of its own, or delete it`;
    } else if (record.isInferred) {
      refusal = `billet did not see ${this.#target.creates} being made, and cannot tell whether it is a build or data; delete it if it is a build, or else give the exec "unless: test -e PATH" in place of "creates"`;
    }
    if (refusal) {
      const isRollback = historyFile.read().releases.slice(0, -1).includes(release);
      if (!isRollback) throw new BilletError('failed', `cannot run the command for this release: ${refusal}`);
    }
    this.#file.write({ ...record, release });
    return 'data';
  }

  /** Sets the untouched outputs aside, and returns a function to call when the command has ended. */
  async begin(warn: (message: string) => void): Promise<(succeeded: boolean) => Promise<void>> {
    const { release, historyFile } = this.archive;
    const previous = await this.#read();
    // An exec with no `creates` that is refreshed again within one release adds to its outputs.
    const isRepeat = this.#path === undefined && previous?.release === release;
    const untouched = previous ? await this.#untouched(previous) : [];
    const held: string[] = [];
    for (const output of isRepeat ? [] : untouched) {
      // The service may be about to write in an empty directory, unless the command failed after making it.
      if (previous?.release === undefined || holdsFiles(await this.#entries(output))) held.push(output);
    }
    const isInferred = previous?.isInferred === true;
    const aside = this.#setAside(isInferred);
    this.#file.write({ held, isInferred });
    await aside.take(held);
    const before = new Set<string>();
    await this.#walkArchive((path) => {
      before.add(path);
      return true;
    });

    return async (succeeded) => {
      const made: string[] = [];
      await this.#walkArchive((path) => {
        if (!before.has(path)) made.push(path);
        return before.has(path);
      });
      await aside.putBack(held, succeeded ? 'new' : 'old');
      if (await aside.close(isInferred)) warn(`kept the last build in ${aside.path}; delete it if it holds no data`);

      const isFirst = !previous && historyFile.read().releases.length <= 1;
      const certain = made.filter((output) => isFirst || held.includes(output));
      if (succeeded && !isRepeat) {
        this.#file.write({ release, outputs: await this.#digests(made), certain });
        return;
      }
      const outputs = { ...previous?.outputs, ...(await this.#digests(isRepeat ? [...untouched, ...made] : made)) };
      // After a failure the last release's build is back in place, so a rollback need not run the command.
      const restored = this.#mainOutput(held) ? previous?.release : undefined;
      this.#file.write({ certain, ...previous, release: succeeded ? release : restored, outputs });
    };
  }

  /** Records the success of a command that an earlier run began. */
  async adopt(): Promise<void> {
    this.#file.write({ ...(await this.#read()), release: this.archive.release });
  }

  /** Reads the record. If an earlier run died during the command, first puts back what that run set aside. */
  async #read(): Promise<BuildRecord | undefined> {
    const record = this.#file.read();
    if (!record || record.outputs) return record;
    const isInferred = record.isInferred === true;
    const aside = this.#setAside(isInferred);
    await aside.putBack(record.held ?? [], 'new');
    await aside.close(isInferred);
    // With no `creates` to look at, the outputs are taken to be where they were the last time.
    const outputs = this.#path ? await this.#inferOutputs() : await this.#digests(record.held ?? []);
    const recovered = { release: record.release, outputs, isInferred: true };
    this.#file.write(recovered);
    return recovered;
  }

  /** Outputs that were only inferred are kept for good, so their directory has a name that no later run reuses. */
  #setAside(isInferred: boolean): SetAside {
    const suffix = isInferred ? `-before-${this.archive.release.slice(0, 8)}` : '';
    return new SetAside(this.archive.directory, `.billet-build-${this.#key.slice(0, 12)}${suffix}`, this.#context);
  }

  /** The outputs that are as the command left them, and in which no file is open for writing. */
  #untouched({ outputs = {} }: BuildRecord): Promise<string[]> {
    return this.#inArchive(async (top) => {
      const isOpenForWriting = findOpenForWriting(top);
      const untouched: string[] = [];
      for (const [output, digest] of Object.entries(outputs)) {
        const entries = await this.#entries(output);
        if (digestOfEntries(entries) === digest && ![...entries.values()].some(isOpenForWriting))
          untouched.push(output);
      }
      return untouched;
    });
  }

  /** An output that is a single file, and that somebody else has changed. The command would overwrite that file. */
  async #writtenFile({ certain = [], outputs = {} }: BuildRecord, untouched: string[]): Promise<string | undefined> {
    for (const output of certain) {
      if (!Object.hasOwn(outputs, output) || untouched.includes(output)) continue;
      if ((await this.#entries(output)).get(output)?.isFile()) return output;
    }
    return undefined;
  }

  /** Nothing behind a link is watched, so it may be data. */
  #isBehindLink(): boolean {
    const parent = dirname(this.#target.creates as string);
    const direct = join(realpathSync.native(this.archive.directory), dirname(this.#path as string));
    return existsSync(parent) && realpathSync.native(parent) !== direct;
  }

  /** The output that is the `creates` path or holds it. */
  #mainOutput(outputs: string[]): string | undefined {
    return outputs.find((output) => this.#path !== undefined && isWithin(output, this.#path));
  }

  /**
   * With no record, `creates` counts as a build only if each file in it was written once, while the command can have
   * been running, and before the service was started on it.
   */
  async #inferOutputs(): Promise<Record<string, string>> {
    const target = this.#target;
    const path = this.#path as string;
    const entries = await this.#entries(path);
    const digest = digestOfEntries(entries);
    if (!digest || target.creates === undefined) return {};
    const created = (entries.get(path) as Stats).birthtimeMs;
    const started = this.#context.unit?.serviceStartedAt ?? 0;
    const end = Math.min(created + target.timeoutMs, started >= created ? started : Number.POSITIVE_INFINITY);
    const isBuilt = (stats: Stats): boolean =>
      stats.isDirectory() || (Math.max(stats.birthtimeMs, stats.mtimeMs) <= end && isWrittenOnce(stats));
    return [...entries.values()].every(isBuilt) ? { [path]: digest } : {};
  }

  async #digests(outputs: string[]): Promise<Record<string, string>> {
    const digests: [string, string][] = [];
    for (const output of outputs) {
      const isDeclared = this.#context.declaredContent.has(join(this.archive.directory, output));
      if (!this.#mainOutput([output]) && (CACHES.test(output) || LOGS.test(output) || isDeclared)) continue;
      const digest = digestOfEntries(await this.#entries(output));
      if (digest) digests.push([output, digest]);
    }
    return Object.fromEntries(digests);
  }

  #entries(output: string): Promise<Map<string, Stats>> {
    return this.#inArchive((top) => entriesOf(top, output, CACHES, this.#context));
  }

  #walkArchive(visit: (path: string) => boolean): Promise<void> {
    return this.#inArchive((top) => walk(top, '.', visit, this.#context));
  }

  #inArchive<T>(use: (top: Directory) => Promise<T>): Promise<T> {
    return inArchive(this.archive.directory, this.#context, use);
  }
}

function holdsFiles(entries: Map<string, Stats>): boolean {
  return [...entries.values()].some((stats) => !stats.isDirectory());
}
