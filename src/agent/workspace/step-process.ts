import { closeSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf } from '../../model/errors.ts';
import { ifDiskAllows, StateFile } from '../../system/files/files.ts';
import { parseExitStatus } from '../../system/processes/exit-recorder.ts';
import {
  identityOf,
  isAlive,
  PROCESS_SHAPE,
  type ProcessIdentity,
  readProcess,
} from '../../system/processes/processes.ts';
import type { RecordingOptions, RunResult } from '../../system/processes/run.ts';

/** How long to wait for an inherited command that was recorded without a step. It is the default timeout of a hook. */
const DEFAULT_TIMEOUT_MS = 600_000;
const POLL_INTERVAL_MS = 50;

/** A command whose outcome one agent can take over from another. */
export interface Step {
  name: string;
  /** Tells apart the runs of one name that cannot stand in for each other, such as those of two revisions. */
  version: string;
  /** In milliseconds. Zero or absent means no limit. */
  timeout?: number;
}

interface StepRecord extends ProcessIdentity {
  step?: Step & { startedAt: number };
}

/**
 * Records the process of the hook or `exec` that a unit is running, and its exit status. That process outlives the
 * agent, so the next agent waits for it and takes its outcome, instead of starting a second one.
 */
export class StepProcess {
  readonly #file: StateFile<StepRecord>;
  readonly #statusPath: string;
  #inherited: StepRecord | undefined;
  #inheritedTimedOut = false;

  constructor(stateDir: string) {
    this.#file = new StateFile(join(stateDir, 'step.json'), 1, PROCESS_SHAPE);
    this.#statusPath = join(stateDir, 'step-status');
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

  /** Records a command that the next agent must wait for, but whose outcome it does not need. */
  readonly record = (pid: number): void => this.#record(pid, undefined);

  /**
   * Runs a step through `start`, unless the previous agent ran that step last and its outcome is known. `commit` stores
   * the outcome before the record of it is deleted, so that there is no moment at which a crash would lose it.
   */
  async runOnce(
    step: Step,
    start: (options: RecordingOptions) => Promise<RunResult>,
    commit?: (result: RunResult) => void,
  ): Promise<RunResult> {
    try {
      const result = this.inheritedResult(step.name, step.version) ?? (await this.#run(step, start));
      commit?.(result);
      return result;
    } finally {
      this.forget();
    }
  }

  /** Waits for the previous agent's command to finish. An abort or the command's timeout kills the command. */
  async awaitInherited(signal?: AbortSignal): Promise<void> {
    const inherited = this.#inherited;
    const { startedAt, timeout } = inherited?.step ?? { startedAt: Date.now(), timeout: DEFAULT_TIMEOUT_MS };
    const deadline = timeout ? startedAt + timeout : Number.POSITIVE_INFINITY;
    while (this.isInherited && !signal?.aborted && Date.now() < deadline) await sleep(POLL_INTERVAL_MS);
    if (inherited && this.isInherited) {
      process.kill(-inherited.pid, 'SIGKILL');
      this.#inheritedTimedOut = !signal?.aborted;
    }
    signal?.throwIfAborted();
  }

  /**
   * How the previous agent's last step ended, if it had this name, and this version if one is given. Undefined too if
   * the step was cut short, as by a reboot.
   */
  inheritedResult(name: string, version?: string): RunResult | undefined {
    const step = this.#inherited?.step;
    if (step?.name !== name || (version !== undefined && step.version !== version)) return undefined;
    const output = ['billet: the agent was replaced while this ran, so the output since then is lost'];
    const code = this.#readStatus();
    if (code !== undefined) return { code, signal: null, timedOut: false, stdout: '', output };
    return this.#inheritedTimedOut ? { code: null, signal: 'SIGKILL', timedOut: true, stdout: '', output } : undefined;
  }

  /** Drops the last step's outcome, so that the step really runs when it is next due. */
  forget(): void {
    this.#inherited = undefined;
    ifDiskAllows(() => rmSync(this.#statusPath, { force: true }));
  }

  async #run(step: Step, start: (options: RecordingOptions) => Promise<RunResult>): Promise<RunResult> {
    // This step may undo the work of the inherited one, which must then run again.
    this.forget();
    // The command gets a descriptor and not a path, because the unit's user cannot reach this directory.
    const exitStatusFd = this.#createStatusFile();
    try {
      return await start({ exitStatusFd, onSpawn: (pid) => this.#record(pid, { ...step, startedAt: Date.now() }) });
    } finally {
      if (exitStatusFd !== undefined) closeSync(exitStatusFd);
    }
  }

  #createStatusFile(): number | undefined {
    try {
      return openSync(this.#statusPath, 'w', 0o600);
    } catch {
      // Ignore a full disk: this command may be the one that makes room.
      return undefined;
    }
  }

  #readStatus(): number | undefined {
    try {
      return parseExitStatus(readFileSync(this.#statusPath, 'latin1'));
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  #record(pid: number, step: StepRecord['step']): void {
    const process = readProcess(pid);
    if (process) ifDiskAllows(() => this.#file.write({ ...identityOf(process), step }, { durable: false }));
  }
}
