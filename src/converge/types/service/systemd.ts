import { BilletError } from '../../../model/errors.ts';
import { describeEnd } from '../../../system/processes/run.ts';
import { commandFailure, needRoot, TOOL_ENV } from '../../os/commands.ts';
import type { Visit } from '../../resource/evaluation.ts';
import type { ServiceProvider, ServiceState } from './service.ts';

/** Units that start along with something else, and have no switch of their own. */
const UNSWITCHABLE = ['static', 'indirect', 'generated', 'transient'];

export class SystemdProvider implements ServiceProvider {
  readonly #name: string;

  constructor(name: string) {
    this.#name = name;
  }

  async #show(visit: Visit): Promise<Record<string, string>> {
    const argv = ['systemctl', 'show', '--property=Id,ActiveState,LoadState,NeedDaemonReload', '--', this.#name];
    const result = await visit.run(argv, { env: TOOL_ENV, quiet: true });
    if (result.code !== 0) throw commandFailure('systemctl show', result);
    return Object.fromEntries(result.stdout.split('\n').map((line) => line.split('=')));
  }

  async #systemctl(visit: Visit, verb: string, name = this.#name): Promise<void> {
    needRoot(`${verb} ${name}`);
    const result = await visit.run(['systemctl', verb, ...(verb === 'daemon-reload' ? [] : ['--', name])], {
      env: TOOL_ENV,
    });
    if (result.code === 0) return;
    // systemctl only points at the journal, where the cause is.
    const journal = await visit
      .run(['journalctl', '--quiet', '--no-pager', '--lines=15', `--unit=${name}`], { env: TOOL_ENV, quiet: true })
      .catch(() => undefined);
    const output = [...result.output, ...(journal?.output ?? [])];
    throw new BilletError('failed', `systemctl ${verb} ${describeEnd(result)}`, output);
  }

  /** Runs the unit's file as it is now, which this run may have changed. */
  async #launch(visit: Visit, verb: string): Promise<void> {
    const { LoadState, NeedDaemonReload } = await this.#show(visit);
    if (LoadState === 'masked') await this.#systemctl(visit, 'unmask');
    else if (NeedDaemonReload === 'yes') await this.#systemctl(visit, 'daemon-reload');
    await this.#systemctl(visit, verb);
  }

  async state(visit: Visit): Promise<ServiceState> {
    const { ActiveState } = await this.#show(visit);
    if (ActiveState === 'activating') return 'starting';
    return ActiveState === 'active' || ActiveState === 'reloading' ? 'running' : 'stopped';
  }

  start(visit: Visit): Promise<void> {
    return this.#launch(visit, 'start');
  }

  stop(visit: Visit): Promise<void> {
    return this.#systemctl(visit, 'stop');
  }

  restart(visit: Visit): Promise<void> {
    return this.#launch(visit, 'restart');
  }

  async syncEnable(visit: Visit, wanted: 'true' | 'false' | 'mask'): Promise<void> {
    // An alias, such as sshd for ssh, cannot be enabled under its own name.
    const name = (await this.#show(visit)).Id || this.#name;
    const { stdout } = await visit.run(['systemctl', 'is-enabled', '--', name], { env: TOOL_ENV, quiet: true });
    const state = stdout.trim() || 'not-found';
    visit.found.enable = state;
    const verb = { true: 'enable', false: 'disable', mask: 'mask' }[wanted];
    const settled = {
      true: state === 'enabled' || UNSWITCHABLE.includes(state),
      false: state !== 'enabled',
      mask: state === 'masked',
    };
    if (settled[wanted]) return;
    await visit.change(verb, async () => {
      if (state === 'masked') await this.#systemctl(visit, 'unmask', name);
      await this.#systemctl(visit, verb, name);
    });
  }
}
