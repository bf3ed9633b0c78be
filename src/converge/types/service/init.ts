import { existsSync, readdirSync } from 'node:fs';
import { BilletError } from '../../../model/errors.ts';
import { commandFailure, needRoot, TOOL_ENV } from '../../os/commands.ts';
import type { AttributesOf } from '../../resource/attributes.ts';
import type { Visit } from '../../resource/evaluation.ts';
import type { ServiceProvider, ServiceState } from './service.ts';

const TIMEOUT = 600_000;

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
    this.restart = hasrestart ? (visit) => this.#run(visit, [initScriptOf(name), 'restart']) : undefined;
  }

  async #run(visit: Visit, argv: string[]): Promise<void> {
    needRoot(`run ${argv.join(' ')}`);
    const script = initScriptOf(this.#name);
    if (!existsSync(script)) throw new BilletError('not-found', `cannot find ${script}; install the service first`);
    const result = await visit.run(argv, { cwd: '/', env: TOOL_ENV, timeout: TIMEOUT });
    if (result.code !== 0) throw commandFailure(argv.join(' '), result);
  }

  async state(visit: Visit): Promise<ServiceState> {
    const script = initScriptOf(this.#name);
    if (this.#byPattern) return this.#byPattern.state(visit);
    if (!existsSync(script)) return 'stopped';
    const result = await visit.run([script, 'status'], { cwd: '/', env: TOOL_ENV, timeout: TIMEOUT, quiet: true });
    if (result.timedOut) throw commandFailure(`${script} status`, result);
    return result.code === 0 ? 'running' : 'stopped';
  }

  start(visit: Visit): Promise<void> {
    return this.#run(visit, [initScriptOf(this.#name), 'start']);
  }

  stop(visit: Visit): Promise<void> {
    return this.#run(visit, [initScriptOf(this.#name), 'stop']);
  }

  async syncEnable(visit: Visit, wanted: 'true' | 'false' | 'mask'): Promise<void> {
    if (wanted === 'mask') throw new BilletError('invalid', 'cannot mask it: only systemd can; set enable to false');
    const enabled = [...'S2345']
      .map((level) => `/etc/rc${level}.d`)
      .filter(existsSync)
      .some((folder) => readdirSync(folder).some((link) => link.startsWith('S') && link.slice(3) === this.#name));
    visit.found.enable = enabled ? 'enabled' : 'disabled';
    if (String(enabled) === wanted) return;
    const verb = enabled ? 'disable' : 'enable';
    await visit.change(verb, async () => {
      if (!enabled) await this.#run(visit, ['update-rc.d', this.#name, 'defaults']);
      await this.#run(visit, ['update-rc.d', this.#name, verb]);
    });
  }
}
