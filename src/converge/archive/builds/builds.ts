// Connects the archives of a run to the execs whose `creates` lies in their directories.
import { isWithin } from '../../disk/paths.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { Build, type Target } from './build.ts';

/** Shared by the resources of one run. */
export class Builds {
  readonly #targets = new Map<string, { target: Target; context: RunContext }>();
  /** The digest of each archive that has been evaluated so far, by its directory. */
  readonly #releases = new Map<string, string>();

  declare(target: Target, context: RunContext): void {
    this.#targets.set(target.creates, { target, context });
  }

  setRelease(archive: string, release: string): void {
    this.#releases.set(archive, release);
  }

  /** Records that whatever the execs have made in a directory that 0.1.0 unpacked was made for `release`. */
  inherit(archive: string, release: string): void {
    for (const { target, context } of this.#targets.values()) {
      if (isWithin(archive, target.creates)) new Build(archive, target, context).inherit(release);
    }
  }

  /** A path outside every archive's directory is always current. */
  async check(creates: string): Promise<'current' | 'outdated' | 'data'> {
    const found = this.#find(creates);
    return found ? found.build.check(found.release) : 'current';
  }

  /** Runs the command of an exec with these `creates`, and records what it does to its own and other execs' builds. */
  async track<T>(own: string[], run: () => Promise<T>): Promise<T> {
    const untouched: Build[] = [];
    const endings: ((succeeded: boolean) => Promise<void>)[] = [];
    for (const creates of this.#targets.keys()) {
      const other = own.includes(creates) ? undefined : this.#find(creates)?.build;
      if (other && (await other.isUntouched())) untouched.push(other);
    }
    for (const creates of own) {
      const found = this.#find(creates);
      if (found) endings.push(await found.build.begin(found.release));
    }
    let succeeded = false;
    try {
      const result = await run();
      succeeded = true;
      return result;
    } finally {
      for (const end of endings) await end(succeeded);
      for (const other of untouched) await other.acceptChanges();
    }
  }

  /** The build of a path in the innermost archive that holds it. */
  #find(creates: string): { build: Build; release: string } | undefined {
    const declared = this.#targets.get(creates);
    const [innermost] = [...this.#releases]
      .filter(([archive]) => archive !== creates && isWithin(archive, creates))
      .sort(([a], [b]) => b.length - a.length);
    if (!declared || !innermost) return undefined;
    const [archive, release] = innermost;
    return { build: new Build(archive, declared.target, declared.context), release };
  }
}
