import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { errnoOf, isBilletError } from '../model/errors.ts';
import { StateFile } from '../system/files.ts';
import { bootId } from '../system/processes.ts';
import type { Launch } from './launch.ts';
import type { RunRecord } from './run.ts';

interface Wanted {
  /** Absent while the service is to stay stopped. */
  launch?: Launch;
}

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
  readonly #wantedFile: StateFile<Wanted>;
  readonly #observedFile: StateFile<Observed>;
  #wanted: Launch | undefined;

  constructor(folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#wantedFile = new StateFile(join(folder, 'service.json'), 1);
    this.#observedFile = new StateFile(join(folder, 'service-run.json'), 1);
    this.#wanted = this.#wantedFile.read()?.launch;
    const earlier = this.#readObserved();
    const fresh = { boot: bootId(), restarts: earlier?.restarts ?? 0, failures: [] };
    this.observed = earlier?.boot === fresh.boot ? earlier : fresh;
  }

  get wanted(): Launch | undefined {
    return this.#wanted;
  }

  want(launch: Launch | undefined): void {
    this.#wantedFile.write({ launch });
    this.#wanted = launch;
  }

  /** A full disk must not keep a service from restarting or stopping, and its processes can be found without this. */
  observe(changes: Partial<Observed>): void {
    try {
      this.#observedFile.write(Object.assign(this.observed, changes), { durable: false });
    } catch (error) {
      if (errnoOf(error) === undefined) throw error;
    }
  }

  #readObserved(): Observed | undefined {
    try {
      return this.#observedFile.read();
    } catch (error) {
      if (isBilletError(error) && error.code === 'failed') return undefined;
      throw error;
    }
  }
}
