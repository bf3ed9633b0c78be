import { existsSync, readdirSync } from 'node:fs';
import { BilletError } from '../../../model/errors.ts';
import { commandFailure, requireRoot, TOOL_ENV } from '../../os/commands.ts';
import type { AttributesOf } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { ServiceProvider, ServiceState } from './provider.ts';

const SCRIPT_TIMEOUT_MS = 600_000;

export function initScriptOf(name: string): string {
  return `/etc/init.d/${name}`;
}

/** Runs a service by its script in /etc/init.d, and enables it with Debian's update-rc.d. */
export class InitProvider implements ServiceProvider {
  readonly #name: string;
  /** For a script that has no `status`. */
  readonly #byPattern: ServiceProvider | undefined;
  readonly restart: ServiceProvider['restart'];

  constructor(name: string, { hasstatus, hasrestart }: AttributesOf<'service'>, byPattern: ServiceProvider) {
    this.#name = name;
    this.#byPattern = hasstatus === false ? byPattern : undefined;
    this.restart = hasrestart ? (evaluation) => this.#run(evaluation, [initScriptOf(name), 'restart']) : undefined;
  }

  async #run(evaluation: Evaluation, argv: string[]): Promise<void> {
    requireRoot(`run ${argv.join(' ')}`);
    const script = initScriptOf(this.#name);
    if (!existsSync(script)) throw new BilletError('not-found', `cannot find ${script}; install the service first`);
    const result = await evaluation.run(argv, { cwd: '/', env: TOOL_ENV, timeout: SCRIPT_TIMEOUT_MS });
    if (result.code !== 0) throw commandFailure(argv.join(' '), result);
  }

  async state(evaluation: Evaluation): Promise<ServiceState> {
    const script = initScriptOf(this.#name);
    if (this.#byPattern) return this.#byPattern.state(evaluation);
    if (!existsSync(script)) return 'stopped';
    const result = await evaluation.run([script, 'status'], {
      cwd: '/',
      env: TOOL_ENV,
      timeout: SCRIPT_TIMEOUT_MS,
      quiet: true,
    });
    if (result.timedOut) throw commandFailure(`${script} status`, result);
    return result.code === 0 ? 'running' : 'stopped';
  }

  start(evaluation: Evaluation): Promise<void> {
    return this.#run(evaluation, [initScriptOf(this.#name), 'start']);
  }

  stop(evaluation: Evaluation): Promise<void> {
    return this.#run(evaluation, [initScriptOf(this.#name), 'stop']);
  }

  async syncEnable(evaluation: Evaluation, wanted: 'true' | 'false' | 'mask'): Promise<void> {
    if (wanted === 'mask') throw new BilletError('invalid', 'cannot mask it: only systemd can; set enable to false');
    const enabled = [...'S2345']
      .map((level) => `/etc/rc${level}.d`)
      .filter(existsSync)
      .some((directory) => readdirSync(directory).some((link) => link.startsWith('S') && link.slice(3) === this.#name));
    evaluation.found.enable = enabled ? 'enabled' : 'disabled';
    if (String(enabled) === wanted) return;
    const verb = enabled ? 'disable' : 'enable';
    await evaluation.change(verb, async () => {
      if (!enabled) await this.#run(evaluation, ['update-rc.d', this.#name, 'defaults']);
      await this.#run(evaluation, ['update-rc.d', this.#name, verb]);
    });
  }
}
