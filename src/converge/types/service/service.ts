import { existsSync } from 'node:fs';
import type { Command } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import type { RunResult } from '../../../system/processes/run.ts';
import { hasSystemd } from '../../../system/processes/systemd.ts';
import { commandFailure, userEnv } from '../../os/commands.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import type { Visit } from '../../resource/evaluation.ts';
import type { Declared, Managed, ResourceType } from '../../resource/resource-type.ts';
import type { Host } from '../../resource/run-context.ts';
import { BaseProvider } from './base.ts';
import { InitProvider, initScriptOf } from './init.ts';
import { SystemdProvider } from './systemd.ts';

type Attributes = AttributesOf<'service'>;

/** `starting` covers a slow start, and the pause before a service that keeps dying is started again. */
export type ServiceState = 'running' | 'starting' | 'stopped';

/** What is done where the resource gives no command of its own. */
export interface ServiceProvider {
  state(visit: Visit): Promise<ServiceState>;
  start(visit: Visit): Promise<void>;
  stop(visit: Visit): Promise<void>;
  /** Without it, a restart is a stop and a start. */
  restart?(visit: Visit): Promise<void>;
  syncEnable?(visit: Visit, wanted: NonNullable<Attributes['enable']>): Promise<void>;
}

const COMMAND_TIMEOUT = 600_000;

class Service implements Managed {
  readonly identity: string;
  readonly #attributes: Attributes;
  readonly #host: Host;
  readonly #base: BaseProvider;

  constructor({ title, attributes }: Declared<Attributes>, host: Host) {
    const { name = title, binary, pattern, provider, enable } = attributes;
    this.identity = name;
    this.#attributes = { start: provider === 'base' ? binary : undefined, ...attributes };
    this.#host = host;
    this.#base = new BaseProvider(pattern ?? binary ?? name, host);
    if ((provider === 'base' || provider === 'init') && enable)
      refuse(`the provider ${provider} cannot enable a service; systemd and debian can`);
    if (provider !== 'base' && !/^[\w:.@\\][\w:.@\\-]*$/.test(name) && !attributes.status) {
      refuse(`"${name}" cannot be the name of a systemd unit`);
    }
  }

  /** Chosen at its turn, since the run may only just have brought up what it needs. */
  #provider(): ServiceProvider {
    const { provider, enable, status, pattern, start } = this.#attributes;
    if (provider === 'base') return this.#base;
    const init = new InitProvider(this.identity, this.#attributes, this.#base);
    if (provider === 'debian' || provider === 'init') return init;
    if (hasSystemd()) return new SystemdProvider(this.identity);
    if (!provider && existsSync(initScriptOf(this.identity))) return init;
    if (!provider && !enable && (status ?? pattern ?? start)) return this.#base;
    const hint = 'set provider to base, with commands for start, stop and status';
    throw new BilletError(
      'failed',
      `cannot manage ${this.identity}: systemd is not running on this machine${provider ? '' : `, and there is no ${initScriptOf(this.identity)}`}; ${hint}`,
    );
  }

  async sync(visit: Visit): Promise<void> {
    const { ensure, enable } = this.#attributes;
    if (ensure) {
      const wanted = ensure === 'running' || ensure === 'true' ? 'running' : 'stopped';
      const state = await this.#state(visit);
      visit.found.ensure = state;
      if (state !== wanted) {
        const action = wanted === 'running' ? 'start' : 'stop';
        await visit.change(action, () => this.#do(visit, action));
        // A start that was already under way may have read the old configuration.
        visit.refreshed = state === 'stopped';
      }
    }
    if (enable) await this.#provider().syncEnable?.(visit, enable);
  }

  async refresh(visit: Visit): Promise<string> {
    if ((await this.#state(visit)) === 'stopped') return 'not running, so not restarted';
    await this.#do(visit, 'restart');
    return 'restart';
  }

  #run(visit: Visit, command: Command, quiet: boolean): Promise<RunResult> {
    return visit.run(command, { cwd: this.#host.unit?.dir, env: userEnv(this.#host), timeout: COMMAND_TIMEOUT, quiet });
  }

  async #state(visit: Visit): Promise<ServiceState> {
    const provider = this.#provider();
    const { status } = this.#attributes;
    if (!status) return provider.state(visit);
    const result = await this.#run(visit, status, true);
    if (result.timedOut) throw commandFailure('status', result);
    return result.code === 0 ? 'running' : 'stopped';
  }

  async #do(visit: Visit, action: 'start' | 'stop' | 'restart'): Promise<void> {
    const command = this.#attributes[action];
    const provider = this.#provider();
    if (command) {
      const result = await this.#run(visit, command, false);
      if (result.code !== 0) throw commandFailure(action, result);
    } else if (provider[action]) await provider[action](visit);
    else {
      await this.#do(visit, 'stop');
      await this.#do(visit, 'start');
    }
  }
}

export const service: ResourceType<Attributes> = { prepare: (declared, host) => new Service(declared, host) };
