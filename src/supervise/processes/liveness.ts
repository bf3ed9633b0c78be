// Node cannot wait for a process that is not its child, so the agent polls all services' processes on one timer.
import { closeSync, openSync, readSync } from 'node:fs';
import type { ProcessIdentity } from '../../system/processes/processes.ts';
import { findRunning, scanProcesses } from './process-table.ts';

const POLL_INTERVAL_MS = 400;
const ZERO = '0'.charCodeAt(0);

const callbacks = new Set<() => void>();
const buffer = Buffer.alloc(1);
let timer: NodeJS.Timeout | undefined;

/**
 * Calls `callback` after each scan of the process table, a few times a second. Returns a function that stops the calls.
 */
export function onEachPoll(callback: () => void): () => void {
  callbacks.add(callback);
  timer ??= setInterval(() => {
    scanProcesses();
    for (const each of callbacks) each();
  }, POLL_INTERVAL_MS);
  return () => {
    callbacks.delete(callback);
    if (callbacks.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}

/**
 * Tells whether a process still runs, with one read of an open /proc file, which stays with the process even if its
 * pid is reused. Calling `findRunning` at every poll would cost an idle agent half a percent of a core per 100
 * services.
 */
export class LivenessCheck {
  readonly #process: ProcessIdentity;
  #fd: number | undefined;

  constructor(process: ProcessIdentity) {
    this.#process = process;
    try {
      this.#fd = openSync(`/proc/${process.pid}/statm`, 'r');
    } catch {
      return;
    }
    if (!findRunning(process)) this.close();
  }

  isRunning(): boolean {
    try {
      // The file begins with the process's size, which is 0 for a zombie.
      if (this.#fd !== undefined && readSync(this.#fd, buffer, 0, 1, 0) === 1 && buffer[0] !== ZERO) return true;
    } catch {
      // The process has probably ended, which the full check confirms.
    }
    return findRunning(this.#process) !== undefined;
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}
