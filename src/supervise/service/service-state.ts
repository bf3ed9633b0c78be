import { existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errnoOf } from '../../model/errors.ts';
import { ifDiskAllows, retriedOnFullDisk, StateFile } from '../../system/files/files.ts';
import type { Shape } from '../../system/files/json-shape.ts';
import { bootId, isAlive, PROCESS_SHAPE } from '../../system/processes/processes.ts';
import { LAUNCH_SHAPE, type Launch } from '../run/launch.ts';
import type { RunRecord } from '../run/service-run.ts';
import { Journal } from './journal.ts';

interface Observed {
  boot: string;
  /** The parent of the unit's cgroups. It is stored because the next agent may run in another cgroup. */
  cgroupHome?: string;
  run?: RunRecord;
  restarts: number;
  /** The times of recent deaths and failed starts. */
  failures: number[];
  /** Why the service last died, since its last deliberate start. */
  lastDeath?: string;
}

const OBSERVED_SHAPE: Shape = {
  boot: 'string',
  restarts: 'number',
  failures: ['number'],
  'run?': {
    launch: LAUNCH_SHAPE,
    phase: 'string',
    launcher: PROCESS_SHAPE,
    members: [PROCESS_SHAPE],
    'main?': PROCESS_SHAPE,
    sockets: ['string'],
  },
};

const WANTED_FILE = 'service.json';
const OBSERVED_FILE = 'service-runs.jsonl';

/** Whether the service whose state is in this directory has ever been started. */
export function wasStarted(directory: string): boolean {
  return [WANTED_FILE, OBSERVED_FILE].some((name) => existsSync(join(directory, name)));
}

/** When the service whose state is in this directory was last told to start, unless it is to stay stopped. */
export function lastStartTime(directory: string): number | undefined {
  return statSync(join(directory, WANTED_FILE), { throwIfNoEntry: false })?.mtimeMs;
}

/**
 * A service's state on disk. The wanted launch is synced to survive a power cut. The observed run is not, because it
 * means nothing after a reboot.
 */
export class ServiceState {
  readonly observed: Observed;
  /** This file is absent while the service is to stay stopped. */
  readonly #wantedFile: StateFile<Launch>;
  readonly #writeObserved: () => void;
  #wanted: Launch | undefined;

  constructor(directory: string, note: (message: string) => void) {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    this.#wantedFile = new StateFile(join(directory, WANTED_FILE), 1, LAUNCH_SHAPE);
    const journal = new Journal<Observed>(join(directory, OBSERVED_FILE), 1, OBSERVED_SHAPE);
    this.#writeObserved = retriedOnFullDisk(() => journal.write(this.observed));
    this.#wanted = this.#wantedFile.readOrSetAside(note);
    const { state: earlier, isLatest } = journal.read() ?? {};
    const fresh = { boot: bootId(), restarts: earlier?.restarts ?? 0, failures: [] };
    this.observed = earlier?.boot === fresh.boot ? earlier : fresh;
    // The damaged lines may have recorded a later run, whose processes must not be ended as leftovers of this one.
    if (!isLatest && !this.observed.run?.members.some(isAlive)) this.observed.run = undefined;

    // A stop changes the run's phase before it deletes the file, so a live run without the file means that the file was
    // lost.
    const { run } = this.observed;
    if (!this.#wanted && (run?.phase === 'ready' || run?.phase === 'starting')) {
      this.#wanted = run.launch;
      ifDiskAllows(() => this.#wantedFile.write(run.launch));
      note(`${this.#wantedFile.path} has been restored from the record of the running service`);
    }
  }

  get wanted(): Launch | undefined {
    return this.#wanted;
  }

  /**
   * Stores the wanted launch. The change survives the agent's death at once, and a power cut once the promise resolves.
   */
  want(launch: Launch | undefined): Promise<void> {
    const { path } = this.#wantedFile;
    // A stop only deletes a file, so a full disk cannot prevent it.
    if (launch) this.#wantedFile.write(launch, { durable: false });
    else rmSync(path, { force: true });
    this.#wanted = launch;
    return sync(path).then(() => sync(dirname(path)));
  }

  /**
   * Stores observations, and ignores a full disk: the service must still restart and stop, and its processes can be
   * found without this record.
   */
  observe(changes: Partial<Observed>): void {
    Object.assign(this.observed, changes);
    ifDiskAllows(this.#writeObserved);
  }
}

/** Syncs a path off the event loop, so that many services share one commit of the file system's journal. */
async function sync(path: string): Promise<void> {
  try {
    const file = await open(path);
    await file.sync().finally(() => file.close());
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw error;
  }
}
