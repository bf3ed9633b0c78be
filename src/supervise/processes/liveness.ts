// Node cannot wait for a process that is not its child, so the agent looks at all of them, on one timer.
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import type { ProcessIdentity } from '../../system/processes/processes.ts';
import { findAgain, takeCensus } from './process-table.ts';

const ROUND_INTERVAL = 400;
const ZERO = '0'.charCodeAt(0);

const visits = new Set<() => void>();
const buffer = Buffer.alloc(1);
let lastPids: string[] = [];
let timer: NodeJS.Timeout | undefined;

/** Whether no process has been started for two rounds: one round may fall between a pid's issue and its use. */
function isQuiet(): boolean {
  try {
    lastPids = [...lastPids.slice(-2), readFileSync('/proc/sys/kernel/ns_last_pid', 'latin1')];
    return lastPids.length === 3 && new Set(lastPids).size === 1;
  } catch {
    return false;
  }
}

/** Calls `visit` after a fresh census, a few times a second, until the function that it returns is called. */
export function joinRounds(visit: () => void): () => void {
  visits.add(visit);
  timer ??= setInterval(() => {
    if (!isQuiet()) takeCensus();
    for (const each of visits) each();
  }, ROUND_INTERVAL);
  return () => {
    visits.delete(visit);
    if (visits.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}

/** Tells whether a process still runs, in one system call. The open file stays with the process, not with its pid. */
export class Pulse {
  readonly #process: ProcessIdentity;
  #fd: number | undefined;

  constructor(process: ProcessIdentity) {
    this.#process = process;
    try {
      this.#fd = openSync(`/proc/${process.pid}/statm`, 'r');
    } catch {
      return;
    }
    if (!findAgain(process)) this.close();
  }

  beats(): boolean {
    try {
      // The first number is its size, which is 0 for a zombie.
      if (this.#fd !== undefined && readSync(this.#fd, buffer, 0, 1, 0) === 1 && buffer[0] !== ZERO) return true;
    } catch {
      // The slower way below has the last word.
    }
    return findAgain(this.#process) !== undefined;
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}
