import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { BilletError, messageOf } from '../../../model/errors.ts';
import { isAlive, type ProcessStat, readProcess } from '../../../system/processes/processes.ts';
import { translate } from '../../../system/ruby/regexp.ts';
import { explain } from '../../disk/errors.ts';
import type { RunContext } from '../../resource/run-context.ts';
import type { ServiceProvider, ServiceState } from './provider.ts';

const STOP_TIMEOUT_MS = 30_000;

function commandLineOf(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trimEnd();
  } catch {
    return '';
  }
}

/** The provider that finds a service by a pattern for its command line. */
export class BaseProvider implements ServiceProvider {
  readonly #pattern: string;
  readonly #context: RunContext;

  constructor(pattern: string, context: RunContext) {
    this.#pattern = pattern;
    this.#context = context;
  }

  /**
   * The oldest matching process. billet and its ancestors are left out, since their arguments may hold the manifest.
   */
  #find(): ProcessStat | undefined {
    let pattern: RegExp;
    try {
      pattern = translate(this.#pattern, '').pattern;
    } catch (error) {
      throw new BilletError('invalid', `cannot look for the service: ${messageOf(error)}; correct its pattern`);
    }
    const own = new Set<number>();
    for (let pid = process.pid; pid > 0; pid = readProcess(pid)?.parent ?? 0) own.add(pid);
    return readdirSync('/proc')
      .map(Number)
      .filter((pid) => pid > 0 && !own.has(pid) && commandLineOf(pid).search(pattern) >= 0)
      .flatMap((pid) => readProcess(pid) ?? [])
      .sort((a, b) => a.started - b.started)[0];
  }

  async state(): Promise<ServiceState> {
    return this.#find() ? 'running' : 'stopped';
  }

  async start(): Promise<void> {
    throw new BilletError('invalid', 'cannot start it: it has no start command; give it one');
  }

  async stop(): Promise<void> {
    const found = this.#find();
    if (!found)
      throw new BilletError('failed', `cannot stop it: no process matches "${this.#pattern}"; give it a stop command`);
    try {
      process.kill(found.pid, 'SIGTERM');
    } catch (error) {
      if (isAlive(found)) throw explain(error, `stop process ${found.pid}`);
    }
    for (const deadline = Date.now() + STOP_TIMEOUT_MS; isAlive(found); ) {
      if (Date.now() > deadline)
        throw new BilletError('failed', `cannot stop it: process ${found.pid} outlives SIGTERM`);
      await sleep(20, undefined, { signal: this.#context.signal });
    }
  }
}
