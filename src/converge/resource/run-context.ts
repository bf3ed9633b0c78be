import { resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Command } from '../../model/blueprint/workload.ts';
import type { Mask } from '../../model/util/mask.ts';
import { Unsynced } from '../disk/fsync-batch.ts';
import { isWithin } from '../disk/paths.ts';
import { PrivateFiles } from '../disk/private-files.ts';
import { refuse } from './attributes.ts';

interface UnitRules {
  dir: string;
  env: Record<string, string>;
  /** Who owns what is made inside `dir`, unless a resource says otherwise. */
  owner?: { uid: number; gid: number };
  /** Hides the unit's secrets in the output of its commands. */
  mask?: Mask;
  /** Every command run for a resource passes through here. It gives the command to run, and variables to add. */
  wrap?(command: Command): { command: Command; env: Record<string, string> };
  onSpawn?: (pid: number) => void;
}

export interface HostOptions {
  /** Private, one to a unit or manifest. It is made when there is something to keep. */
  stateDir: string;
  /** Applies a blueprint's rules: relative paths, commands that need no `path`, and no links followed in `dir`. */
  unit?: UnitRules;
  signal?: AbortSignal;
  /** Gives each change of content its diff. */
  showDiff?: boolean;
}

/** One piece of a file that `concat` joins. */
export interface Fragment {
  name: string;
  target: string;
  order: string;
  tags: string[];
  content: string | undefined;
  sources: string[];
  sensitive: boolean;
  holdsSecret?: boolean;
}

/** How long the engine may hold the event loop, in milliseconds. */
const TIME_SLICE = 20;

/** What the resources of one run share. */
export class Host {
  readonly stateDir: string;
  readonly unit: UnitRules | undefined;
  readonly signal: AbortSignal | undefined;
  readonly showDiff: boolean;
  readonly unsynced = new Unsynced();
  /** The path of every file and archive in the catalog. */
  readonly managedPaths = new Set<string>();
  readonly privateFiles = new PrivateFiles();
  readonly fragments: Fragment[] = [];
  /** For each file that `concat` joins, whether a fragment is one of its own. */
  readonly joiners: ((fragment: Fragment) => boolean)[] = [];
  /** The name of each group in the catalog that has a `gid`, by that number. */
  readonly groupNames = new Map<string, string>();
  /** The folders that have been cleared of what a killed run left behind. */
  readonly swept = new Set<string>();
  readonly #answers = new Map<string, Promise<unknown>>();
  #sliceEnd = Date.now() + TIME_SLICE;

  constructor({ stateDir, unit, signal, showDiff = false }: HostOptions) {
    this.stateDir = stateDir;
    this.unit = unit && { ...unit, dir: resolve(unit.dir) };
    this.signal = signal;
    this.showDiff = showDiff;
  }

  /** The plain absolute form of a path, if it has one. */
  locate(path: string): string | undefined {
    if (path.startsWith('/')) return /\/(\.\.?)?(\/|$)/.test(path) ? resolve(path) : path;
    const located = this.unit && path !== '' ? resolve(this.unit.dir, path) : undefined;
    return located && this.isInUnit(located) ? located : undefined;
  }

  /** As `locate`, but refuses a path that has none. */
  absolute(attribute: string, path: string): string {
    if (path.includes('\0')) refuse(`${attribute} holds a NUL character`);
    const rule = this.unit ? "absolute, or stay inside the unit's folder" : 'absolute';
    return this.locate(path) ?? refuse(`${attribute} must be ${rule}, and "${path}" is not`);
  }

  isInUnit(path: string): boolean {
    return this.unit !== undefined && isWithin(this.unit.dir, path);
  }

  /** Asks the machine once, and again only after `forget`. */
  remember<T>(question: string, ask: () => Promise<T>): Promise<T> {
    if (!this.#answers.has(question)) this.#answers.set(question, ask());
    return this.#answers.get(question) as Promise<T>;
  }

  forget(): void {
    this.#answers.clear();
  }

  /** Files are read synchronously, which is several times faster; in return, every loop over them awaits this. */
  async breathe(): Promise<void> {
    if (Date.now() >= this.#sliceEnd) {
      await setImmediate();
      this.#sliceEnd = Date.now() + TIME_SLICE;
    }
    this.signal?.throwIfAborted();
  }
}
