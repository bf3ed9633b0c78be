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

/** The default timeout of a hook. */
const DEFAULT_TIMEOUT_MS = 600_000;

/**
 * Records the process of the hook or `exec` that a unit is running. That process outlives the agent, and the next agent
 * must wait for it instead of starting a second one.
 */
export class StepProcess {
  readonly #file: StateFile<ProcessIdentity>;
  #inherited: ProcessIdentity | undefined;

  constructor(stateDir: string) {
    this.#file = new StateFile(join(stateDir, 'step.json'), 1, PROCESS_SHAPE);
    try {
      this.#inherited = this.#file.read();
    } catch {
      // The file is not synced, so a power cut can damage it. A power cut also ends the command.
    }
  }

  /** Whether a command that the previous agent started is still running. */
  get isInherited(): boolean {
    return this.#inherited !== undefined && isAlive(this.#inherited);
  }

  readonly record = (pid: number): void => {
    const process = readProcess(pid);
    try {
      if (process) this.#file.write(identityOf(process), { durable: false });
    } catch {
      // Ignore a full disk: this command may be the one that makes room.
    }
  };

  /** Waits for the previous agent's command to finish. An abort or the timeout kills the command. */
  async awaitInherited(signal?: AbortSignal, timeout = DEFAULT_TIMEOUT_MS): Promise<void> {
    const deadline = Date.now() + timeout;
    while (this.isInherited && !signal?.aborted && Date.now() < deadline) await sleep(50);
    if (this.#inherited && this.isInherited) process.kill(-this.#inherited.pid, 'SIGKILL');
    signal?.throwIfAborted();
  }
}
