import { existsSync } from 'node:fs';
import type { Command } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import type { RunResult } from '../../../system/processes/run.ts';
import { hasSystemd } from '../../../system/processes/systemd.ts';
import { commandFailure, userEnv } from '../../os/commands.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { DeclaredResource, PreparedResource, ResourceType } from '../../resource/resource-type.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { BaseProvider } from './base.ts';
import { InitProvider, initScriptOf } from './init.ts';
import type { ServiceProvider, ServiceState } from './provider.ts';
import { SystemdProvider } from './systemd.ts';

type Attributes = AttributesOf<'service'>;

const COMMAND_TIMEOUT_MS = 600_000;

class Service implements PreparedResource {
  readonly identity: string;
  readonly #attributes: Attributes;
  readonly #context: RunContext;
  readonly #base: BaseProvider;

  constructor({ title, attributes }: DeclaredResource<Attributes>, context: RunContext) {
    const { name = title, binary, pattern, provider, enable } = attributes;
    this.identity = name;
    this.#attributes = { start: provider === 'base' ? binary : undefined, ...attributes };
    this.#context = context;
    this.#base = new BaseProvider(pattern ?? binary ?? name, context);
    if ((provider === 'base' || provider === 'init') && enable)
      refuse(`the provider ${provider} cannot enable a service; systemd and debian can`);
    if (provider !== 'base' && !/^[\w:.@\\][\w:.@\\-]*$/.test(name) && !attributes.status) {
      refuse(`"${name}" cannot be the name of a systemd unit`);
    }
  }

  /**
   * Chooses the provider at evaluation, since an earlier resource may have just installed systemd or the init script.
   */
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

  async sync(evaluation: Evaluation): Promise<void> {
    const { ensure, enable } = this.#attributes;
    if (ensure) {
      const wanted = ensure === 'running' || ensure === 'true' ? 'running' : 'stopped';
      const state = await this.#state(evaluation);
      evaluation.found.ensure = state;
      if (state !== wanted) {
        const action = wanted === 'running' ? 'start' : 'stop';
        await evaluation.change(action, () => this.#do(evaluation, action));
        // A start that was already under way may have read the old configuration.
        evaluation.refreshed = state === 'stopped';
      }
    }
    if (enable) await this.#provider().syncEnable?.(evaluation, enable);
  }

  async refresh(evaluation: Evaluation): Promise<string> {
    if ((await this.#state(evaluation)) === 'stopped') return 'not running, so not restarted';
    await this.#do(evaluation, 'restart');
    return 'restart';
  }

  #run(evaluation: Evaluation, command: Command, quiet: boolean): Promise<RunResult> {
    return evaluation.run(command, {
      cwd: this.#context.unit?.dir,
      env: userEnv(this.#context),
      timeout: COMMAND_TIMEOUT_MS,
      quiet,
    });
  }

  async #state(evaluation: Evaluation): Promise<ServiceState> {
    const provider = this.#provider();
    const { status } = this.#attributes;
    if (!status) return provider.state(evaluation);
    const result = await this.#run(evaluation, status, true);
    if (result.timedOut) throw commandFailure('status', result);
    return result.code === 0 ? 'running' : 'stopped';
  }

  async #do(evaluation: Evaluation, action: 'start' | 'stop' | 'restart'): Promise<void> {
    const command = this.#attributes[action];
    const provider = this.#provider();
    if (command) {
      const result = await this.#run(evaluation, command, false);
      if (result.code !== 0) throw commandFailure(action, result);
    } else if (provider[action]) await provider[action](evaluation);
    else {
      await this.#do(evaluation, 'stop');
      await this.#do(evaluation, 'start');
    }
  }
}

export const service: ResourceType<Attributes> = { prepare: (declared, context) => new Service(declared, context) };
