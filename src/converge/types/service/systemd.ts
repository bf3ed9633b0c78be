import { BilletError } from '../../../model/errors.ts';
import { describeEnd } from '../../../system/processes/run.ts';
import { commandFailure, requireRoot, TOOL_ENV } from '../../os/commands.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { ServiceProvider, ServiceState } from './provider.ts';

/** The states of units that start along with something else, and cannot be enabled themselves. */
const UNSWITCHABLE = ['static', 'indirect', 'generated', 'transient'];

export class SystemdProvider implements ServiceProvider {
  readonly #name: string;

  constructor(name: string) {
    this.#name = name;
  }

  async #show(evaluation: Evaluation): Promise<Record<string, string>> {
    const argv = ['systemctl', 'show', '--property=Id,ActiveState,LoadState,NeedDaemonReload', '--', this.#name];
    const result = await evaluation.run(argv, { env: TOOL_ENV, quiet: true });
    if (result.code !== 0) throw commandFailure('systemctl show', result);
    return Object.fromEntries(result.stdout.split('\n').map((line) => line.split('=')));
  }

  async #systemctl(evaluation: Evaluation, verb: string, name = this.#name): Promise<void> {
    requireRoot(`${verb} ${name}`);
    const result = await evaluation.run(['systemctl', verb, ...(verb === 'daemon-reload' ? [] : ['--', name])], {
      env: TOOL_ENV,
    });
    if (result.code === 0) return;
    // systemctl only points at the journal, where the cause is.
    const journal = await evaluation
      .run(['journalctl', '--quiet', '--no-pager', '--lines=15', `--unit=${name}`], { env: TOOL_ENV, quiet: true })
      .catch(() => undefined);
    const output = [...result.output, ...(journal?.output ?? [])];
    throw new BilletError('failed', `systemctl ${verb} ${describeEnd(result)}`, output);
  }

  /**
   * Starts or restarts the unit. It first unmasks it or reloads systemd, since this run may have changed the unit's
   * file.
   */
  async #launch(evaluation: Evaluation, verb: string): Promise<void> {
    const { LoadState, NeedDaemonReload } = await this.#show(evaluation);
    if (LoadState === 'masked') await this.#systemctl(evaluation, 'unmask');
    else if (NeedDaemonReload === 'yes') await this.#systemctl(evaluation, 'daemon-reload');
    await this.#systemctl(evaluation, verb);
  }

  async state(evaluation: Evaluation): Promise<ServiceState> {
    const { ActiveState } = await this.#show(evaluation);
    if (ActiveState === 'activating') return 'starting';
    return ActiveState === 'active' || ActiveState === 'reloading' ? 'running' : 'stopped';
  }

  start(evaluation: Evaluation): Promise<void> {
    return this.#launch(evaluation, 'start');
  }

  stop(evaluation: Evaluation): Promise<void> {
    return this.#systemctl(evaluation, 'stop');
  }

  restart(evaluation: Evaluation): Promise<void> {
    return this.#launch(evaluation, 'restart');
  }

  async syncEnable(evaluation: Evaluation, wanted: 'true' | 'false' | 'mask'): Promise<void> {
    // An alias, such as sshd for ssh, cannot be enabled under its own name.
    const name = (await this.#show(evaluation)).Id || this.#name;
    const { stdout } = await evaluation.run(['systemctl', 'is-enabled', '--', name], { env: TOOL_ENV, quiet: true });
    const state = stdout.trim() || 'not-found';
    evaluation.found.enable = state;
    const verb = { true: 'enable', false: 'disable', mask: 'mask' }[wanted];
    const settled = {
      true: state === 'enabled' || UNSWITCHABLE.includes(state),
      false: state !== 'enabled',
      mask: state === 'masked',
    };
    if (settled[wanted]) return;
    await evaluation.change(verb, async () => {
      if (state === 'masked') await this.#systemctl(evaluation, 'unmask', name);
      await this.#systemctl(evaluation, verb, name);
    });
  }
}
