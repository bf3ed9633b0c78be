// Connects the archives of a run to the execs that build in their directories.
import { isWithin } from '../../disk/paths.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { Build, type Unpacked } from './build.ts';
import { watchEdits } from './edits.ts';

/** Shared by the resources of one run. */
export class Builds {
  /** The timeout of each exec, by its `creates`. */
  readonly #timeouts = new Map<string, number>();
  readonly #archives: Unpacked[] = [];

  declare(creates: string, timeoutMs: number): void {
    this.#timeouts.set(creates, timeoutMs);
  }

  addArchive(archive: Unpacked): void {
    this.#archives.push(archive);
  }

  /** Records that whatever the execs have made in a directory that 0.1.0 unpacked was made for that release. */
  async inherit(archive: Unpacked, context: RunContext): Promise<void> {
    for (const [creates, timeoutMs] of this.#timeouts) {
      if (holds(archive, creates)) await new Build(archive, { creates, timeoutMs }, context).inherit();
    }
  }

  /** The build of a `creates` path, in the innermost archive that holds it. */
  at(creates: string, context: RunContext): Build | undefined {
    const [innermost] = this.#archives
      .filter((archive) => holds(archive, creates))
      .sort((a, b) => b.directory.length - a.directory.length);
    return innermost && new Build(innermost, { creates, timeoutMs: this.#timeouts.get(creates) ?? 0 }, context);
  }

  /** The builds of a `refreshonly` exec: one in each archive that caused the refresh, or in which the exec runs. */
  refreshedBy(causes: string[], title: string, cwd: string, context: RunContext): Build[] {
    return this.#archives
      .filter(({ reference, directory }) => causes.includes(reference) || isWithin(directory, cwd))
      .map((archive) => new Build(archive, { title }, context));
  }
}

function holds({ directory }: Unpacked, path: string): boolean {
  return directory !== path && isWithin(directory, path);
}

/** Runs an exec's command in place of its earlier outputs, and records what the command makes and edits. */
export async function trackBuilds<T>(
  builds: Build[],
  run: () => Promise<T>,
  context: RunContext,
  warn: (message: string) => void,
): Promise<T> {
  const endings: ((succeeded: boolean) => Promise<void>)[] = [];
  let succeeded = false;
  try {
    for (const { directory, historyFile } of new Set(builds.map(({ archive }) => archive))) {
      endings.push(await watchEdits(directory, historyFile, context));
    }
    for (const build of builds) endings.push(await build.begin(warn));
    const result = await run();
    succeeded = true;
    return result;
  } finally {
    for (const end of endings.reverse()) await end(succeeded);
  }
}
