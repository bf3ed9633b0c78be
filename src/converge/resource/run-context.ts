import { relative, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Command } from '../../model/blueprint/workload.ts';
import type { Mask } from '../../model/util/mask.ts';
import type { RecordingOptions, RunResult } from '../../system/processes/run.ts';
import { DeclaredContent } from '../disk/declared-content.ts';
import { FsyncBatch } from '../disk/fsync-batch.ts';
import { isWithin } from '../disk/paths.ts';
import { PrivateFiles } from '../disk/private-files.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { refuse } from './attributes.ts';

/** Keeps the outcome of a named command for the next run, in case this process dies while the command is running. */
interface CommandRecorder {
  /** Whether `runOnce` has an earlier run's outcome to return for this name. */
  hasResult(name: string): boolean;
  runOnce(
    name: string,
    timeout: number | undefined,
    start: (options: RecordingOptions) => Promise<RunResult>,
  ): Promise<RunResult>;
}

interface UnitRules {
  dir: string;
  env: Record<string, string>;
  /** Who owns what is made inside `dir`, unless a resource says otherwise. */
  owner?: { uid: number; gid: number };
  /** Hides the unit's secrets in the output of its commands. */
  mask?: Mask;
  /** Wraps every command that a resource runs. Returns the command to run instead, and variables to add. */
  wrap?(command: Command): { command: Command; env: Record<string, string> };
  /** When the service was last told to start, in milliseconds, unless it is stopped. */
  serviceStartedAt?: number;
  /** The paths that this catalog's service may run from. A directory ends with `/`. */
  servicePaths?: string[];
  /** Whether a service is up as the run begins. It may be an earlier catalog's. */
  isServiceReady?: boolean;
  /** Writes a line to the unit's log. */
  note?(line: string): void;
  onSpawn?: (pid: number) => void;
  recorder?: CommandRecorder;
  /** The `stateDir` of each other unit on this host. */
  neighbours?(): string[];
}

export interface RunContextOptions {
  /** A private directory for the state of one unit or manifest. It is created when there is something to store. */
  stateDir: string;
  /** Applies a blueprint's rules: relative paths, commands that need no `path`, and no links followed in `dir`. */
  unit?: UnitRules;
  signal?: AbortSignal;
  /** Adds a diff to each change of a file's content. */
  showDiff?: boolean;
}

/** How long the engine may block the event loop. */
const TIME_SLICE_MS = 20;

/** The options, paths and caches that the resources of one converge run share. */
export class RunContext {
  readonly stateDir: string;
  readonly unit: UnitRules | undefined;
  readonly signal: AbortSignal | undefined;
  readonly showDiff: boolean;
  readonly fsyncs = new FsyncBatch();
  /** The path of every file and archive in the catalog. */
  readonly managedPaths = new Set<string>();
  readonly declaredContent = new DeclaredContent();
  readonly privateFiles = new PrivateFiles();
  /** What the unit's resources have made or replaced. `billet apply` has none, and so undoes nothing. */
  inventory: Inventory | undefined;
  readonly #shared = new Map<new () => unknown, unknown>();
  readonly #cache = new Map<string, Promise<unknown>>();
  #sliceEnd = Date.now() + TIME_SLICE_MS;

  constructor({ stateDir, unit, signal, showDiff = false }: RunContextOptions) {
    this.stateDir = stateDir;
    this.unit = unit && { ...unit, dir: resolve(unit.dir) };
    this.signal = signal;
    this.showDiff = showDiff;
  }

  /** The normalised absolute form of a path. A relative path has one only if it stays inside the unit's directory. */
  locate(path: string): string | undefined {
    if (path.startsWith('/')) return /\/(\.\.?)?(\/|$)/.test(path) ? resolve(path) : path;
    const located = this.unit && path !== '' ? resolve(this.unit.dir, path) : undefined;
    return located && this.isInUnit(located) ? located : undefined;
  }

  /** As `locate`, but throws for a path that has no absolute form. */
  absolute(attribute: string, path: string): string {
    if (path.includes('\0')) refuse(`${attribute} holds a NUL character`);
    const rule = this.unit ? "absolute, or stay inside the unit's directory" : 'absolute';
    return this.locate(path) ?? refuse(`${attribute} must be ${rule}, and "${path}" is not`);
  }

  isInUnit(path: string): boolean {
    return this.unit !== undefined && isWithin(this.unit.dir, path);
  }

  /** This run's one instance of a class, made on first use. Resource types keep what their resources share in it. */
  shared<T>(State: new () => T): T {
    if (!this.#shared.has(State)) this.#shared.set(State, new State());
    return this.#shared.get(State) as T;
  }

  /** Caches something read from the machine, such as an account, until `clearCache`. */
  cached<T>(key: string, read: () => Promise<T>): Promise<T> {
    if (!this.#cache.has(key)) this.#cache.set(key, read());
    return this.#cache.get(key) as Promise<T>;
  }

  clearCache(): void {
    this.#cache.clear();
  }

  /**
   * Yields to the event loop if the time slice is used up, and throws if the run is aborted. Files are read
   * synchronously, which is several times faster, so every loop over files must await this.
   */
  async yieldIfDue(): Promise<void> {
    if (Date.now() >= this.#sliceEnd) {
      await setImmediate();
      this.#sliceEnd = Date.now() + TIME_SLICE_MS;
    }
    this.signal?.throwIfAborted();
  }

  /** A path as the blueprint would write it. */
  shortPath(path: string): string {
    return this.isInUnit(path) ? relative(this.unit?.dir ?? '', path) || '.' : path;
  }
}
