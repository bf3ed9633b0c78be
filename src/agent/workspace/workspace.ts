import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from '../../model/blueprint/workload.ts';
import type { UnitIdentity, UnitSpec } from '../../model/unit.ts';
import type { Mask } from '../../model/util/mask.ts';
import type { CommandContext } from '../../supervise/commands.ts';
import { UnitLog } from '../../supervise/log/log.ts';
import { Service, type ServiceOptions } from '../../supervise/service/service.ts';
import type { User } from '../../system/processes/users.ts';
import { DataGuard } from './data-guard.ts';
import { prepareDirectory, removeDirectory, userFor } from './directory.ts';
import { environmentFor } from './environment.ts';
import { SecretHistory } from './secret-history.ts';
import { StepProcess } from './step-process.ts';

type ServiceCallbacks = Pick<ServiceOptions, 'onChange' | 'onDeath' | 'whyHeld'>;

/** What a unit of any kind has on its machine: a directory, a user, an environment, a log and tracked processes. */
export class Workspace {
  readonly identity: UnitIdentity;
  /** The directory of the agent's state for this unit, which the unit's user cannot read. */
  readonly stateDir: string;
  readonly sourcesDir: string;
  readonly log: UnitLog;
  readonly service: Service;
  readonly step: StepProcess;
  readonly guard: DataGuard;
  readonly mask: Mask;
  readonly #secrets: SecretHistory;
  #account: { name: string | undefined; user: User | undefined } | undefined;

  constructor(identity: UnitIdentity, stateDir: string, callbacks: ServiceCallbacks) {
    this.identity = identity;
    this.stateDir = stateDir;
    this.sourcesDir = join(stateDir, 'sources');
    this.step = new StepProcess(stateDir);
    this.guard = new DataGuard(identity, stateDir);
    this.log = new UnitLog(join(stateDir, 'log'));
    this.mask = this.log.mask;
    this.#secrets = new SecretHistory(stateDir, this.note);
    this.mask.add(this.#secrets.forms);
    this.service = new Service({
      ...callbacks,
      id: identity.id,
      stateDir: join(stateDir, 'service'),
      log: this.log,
      // A service that started without its data would create new, empty data.
      whyHeld: () => this.guard.loss ?? callbacks.whyHeld?.(),
    });
  }

  readonly note = (line: string): void => this.log.note(line);

  /** Masks these values from now on, under later agents too. */
  hide(secrets: string[]): void {
    this.#secrets.add(secrets);
    this.log.hide(secrets);
  }

  /** Creates the unit's user and directory. Throws if the unit is protected and its files are missing. */
  async prepare(spec: UnitSpec): Promise<void> {
    this.guard.check();
    const name = spec.workload?.user;
    this.#account = { name, user: await prepareDirectory(this.identity.dir, name) };
  }

  /** Ends all of the unit's processes, calls `cleanUp`, and deletes the unit's directory and its state. */
  async remove(cleanUp?: () => Promise<void>): Promise<void> {
    await this.service.remove();
    await cleanUp?.();
    await removeDirectory(this.identity.dir);
    await rm(this.stateDir, { recursive: true, force: true });
  }

  context(spec: UnitSpec): CommandContext {
    const name = spec.workload?.user;
    if (!this.#account || this.#account.name !== name) this.#account = { name, user: userFor(name) };
    const { user } = this.#account;
    const env = environmentFor(this.identity, spec, user);
    return { dir: this.identity.dir, env, user, log: this.log, track: this.track };
  }

  /** Wraps a command of the unit, so that the processes that it leaves running end when the unit is removed. */
  readonly track = (command: Command): { command: Command; env: Record<string, string> } => {
    const enlisted = this.service.track(command);
    const { pid } = this.service.status;
    return pid === undefined ? enlisted : { ...enlisted, env: { ...enlisted.env, BILLET_PID: String(pid) } };
  };
}

/** Opens a workspace for a caller that needs no events from the service. */
export function openWorkspace(identity: UnitIdentity, stateDir: string): Workspace {
  return new Workspace(identity, stateDir, { onChange(): void {}, onDeath(): void {} });
}
