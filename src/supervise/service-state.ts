import { mkdirSync, rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errnoOf, isBilletError } from '../model/errors.ts';
import { StateFile } from '../system/files.ts';
import { bootId } from '../system/processes.ts';
import { Journal } from './journal.ts';
import type { Launch } from './launch.ts';
import type { RunRecord } from './run.ts';

interface Observed {
  boot: string;
  /** Where the unit's cgroups are. The next agent may itself be in another. */
  cgroupHome?: string;
  run?: RunRecord;
  restarts: number;
  /** The times of recent deaths and failed starts. */
  failures: number[];
  /** Why it last died, since it was last started on purpose. */
  lastDeath?: string;
}

/** What a service keeps on disk. What is wanted survives a power cut; what is observed would mean nothing after one. */
export class ServiceState {
  readonly observed: Observed;
  /** Absent while the service is to stay stopped. */
  readonly #wantedFile: StateFile<Launch>;
  readonly #observedFile: Journal<Observed>;
  #wanted: Launch | undefined;

  constructor(folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#wantedFile = new StateFile(join(folder, 'service.json'), 1);
    this.#observedFile = new Journal(join(folder, 'service-runs.jsonl'), 1);
    this.#wanted = readIfWhole(this.#wantedFile);
    const earlier = this.#observedFile.read();
    const fresh = { boot: bootId(), restarts: earlier?.restarts ?? 0, failures: [] };
    this.observed = earlier?.boot === fresh.boot ? earlier : fresh;
  }

  get wanted(): Launch | undefined {
    return this.#wanted;
  }

  /** At once safe from the agent's death, and from a power cut when the promise resolves. */
  want(launch: Launch | undefined): Promise<void> {
    const { path } = this.#wantedFile;
    // To stay stopped takes no space, so that a full disk cannot forbid it.
    if (launch) this.#wantedFile.write(launch, { durable: false });
    else rmSync(path, { force: true });
    this.#wanted = launch;
    return sync(path).then(() => sync(dirname(path)));
  }

  /** A full disk must not keep a service from restarting or stopping, and its processes can be found without this. */
  observe(changes: Partial<Observed>): void {
    try {
      this.#observedFile.write(Object.assign(this.observed, changes));
    } catch (error) {
      if (errnoOf(error) === undefined) throw error;
    }
  }
}

/** A power cut may tear a file that was not yet synced. Nobody had been told that it was safe, so it counts as absent. */
function readIfWhole<State extends object>(file: StateFile<State>): State | undefined {
  try {
    return file.read();
  } catch (error) {
    if (isBilletError(error) && error.code === 'failed') return undefined;
    throw error;
  }
}

/** Off the event loop, so that many services share one commit of the file system's journal. */
async function sync(path: string): Promise<void> {
  try {
    const file = await open(path);
    await file.sync().finally(() => file.close());
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw error;
  }
}
