import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { StateFile } from '../../system/files/files.ts';
import {
  identityOf,
  isAlive,
  PROCESS_SHAPE,
  type ProcessIdentity,
  readProcess,
} from '../../system/processes/processes.ts';

/** As long as a hook gets by default. */
const PATIENCE = 600_000;

/** The command that a pass is running. It outlives its agent, and the next must not start a second beside it. */
export class StepProcess {
  readonly #file: StateFile<ProcessIdentity>;
  #inherited: ProcessIdentity | undefined;

  constructor(stateDir: string) {
    this.#file = new StateFile(join(stateDir, 'step.json'), 1, PROCESS_SHAPE);
    try {
      this.#inherited = this.#file.read();
    } catch {
      // It is not synced, so a power cut can damage it; but that ends the command too.
    }
  }

  get isInherited(): boolean {
    return this.#inherited !== undefined && isAlive(this.#inherited);
  }

  readonly record = (pid: number): void => {
    const process = readProcess(pid);
    try {
      if (process) this.#file.write(identityOf(process), { durable: false });
    } catch {
      // The command may be the very thing that makes room on a full disk.
    }
  };

  /** Waits for the last agent's command to finish. An abort ends it, as it would any step, and so does `timeout`. */
  async outlast(signal?: AbortSignal, timeout = PATIENCE): Promise<void> {
    const deadline = Date.now() + timeout;
    while (this.isInherited && !signal?.aborted && Date.now() < deadline) await sleep(50);
    if (this.#inherited && this.isInherited) process.kill(-this.#inherited.pid, 'SIGKILL');
    signal?.throwIfAborted();
  }
}
