import type { MachineState, UnitState } from '../../model/api/status.ts';
import { applicationOf, hostOf, isContainer } from '../../model/names.ts';
import type { MachineRecord, UnitRecord, Write } from '../../store/records.ts';
import { FAILING_MACHINES } from '../../store/state/indexes.ts';
import type { Deployment } from '../deployment.ts';
import { movesPorts } from '../provisioning/firewall.ts';
import { Census, type Population, type Trait } from './census.ts';
import { byId } from './records.ts';
import { machineProgress, unitProgress } from './unit/progress.ts';

export type UnitTrait = Trait<UnitRecord, UnitState>;
export type MachineTrait = Trait<MachineRecord, MachineState>;

export const FAILED: Trait<unknown, string> = (_, { state }) => state === 'failed';
export const BUSY: Trait<unknown, string> = (_, { phase }) => phase === 'busy';
export const UNSETTLED: Trait<unknown, string> = (_, { phase }) => phase !== 'done';

/** Ids, which may be of machines and units that are gone. */
interface Changed {
  machines: Set<string>;
  units: Set<string>;
}

export interface Follower {
  /** Those whose record or progress may have changed since it was last called. */
  take(): Changed;
  end(): void;
}

/** Grouped by application, in slot order. */
const UNITS: Population<UnitRecord, UnitState> = {
  all: ({ ledger }) => ledger.all('units'),
  get: ({ ledger }, id) => ledger.get('units', id),
  progress: (deployment, unit) => unitProgress(deployment, unit),
  groupOf: applicationOf,
  compare: (a, b) => a.slot - b.slot,
};

const MACHINES: Population<MachineRecord, MachineState> = {
  all: ({ ledger }) => ledger.all('machines'),
  get: ({ ledger }, id) => ledger.get('machines', id),
  progress: (deployment, machine) => machineProgress(deployment, machine),
  groupOf: () => '',
  compare: (a, b) => (a.id === b.id ? 0 : byId(a, b)),
};

/** How a deployment's machines and units stand. It knows whose progress each change can touch, so nobody need scan. */
export class Standing {
  readonly units: Census<UnitRecord, UnitState>;
  readonly machines: Census<MachineRecord, MachineState>;
  readonly #deployment: Deployment;
  readonly #followers = new Set<{ changed: Changed; wake?: () => void }>();

  constructor(deployment: Deployment) {
    this.#deployment = deployment;
    this.units = new Census(deployment, UNITS);
    this.machines = new Census(deployment, MACHINES);
  }

  /** `wake` is called when there is something to take again. It must leave the taking for later. */
  follow(wake?: () => void): Follower {
    const follower = { changed: nothing(), wake };
    this.#followers.add(follower);
    return {
      take() {
        const { changed } = follower;
        follower.changed = nothing();
        return changed;
      },
      end: () => this.#followers.delete(follower),
    };
  }

  /** `outdated` are the units whose wishes these writes have outdated. */
  committed(writes: Write[], outdated: Iterable<string>): void {
    const machines = new Set<string>();
    for (const id of outdated) this.#stir('units', id);
    for (const write of writes) {
      const { table, id, before, after } = write;
      if (table === 'units') this.#stir('units', id);
      // A machine that is releasing waits for its units to go, and a new unit for those that are leaving.
      if (table === 'units' && before?.removing !== after?.removing) machines.add((after ?? before)?.machine ?? '');
      // Its firewall follows the ports that its units expose.
      if (table === 'units' && after && movesPorts(write)) machines.add(after.machine);
      if (table === 'machines') this.#stir('machines', id);
      // Until it has an agent or a trouble, all that is on it merely waits.
      if (table === 'machines' && [before, after].some((one) => one?.agent ?? one?.trouble)) machines.add(id);
      if (table === 'machines' && isContainer(id)) this.#stir('machines', hostOf(id));
    }
    // A machine in trouble is busy until it has been tried again for each operation.
    if (writes.some(({ table, before, after }) => table === 'operations' && (before ?? after)?.scope))
      for (const { id } of this.#deployment.ledger.where(FAILING_MACHINES)) machines.add(id);
    for (const id of machines) this.stirMachine(id);
  }

  /** With all that is on it. */
  stirMachine(machine: string): void {
    const { ledger } = this.#deployment;
    this.#stir('machines', machine);
    for (const { id } of ledger.unitsOn(machine)) this.#stir('units', id);
    for (const { id } of ledger.containersOn(machine)) this.stirMachine(id);
  }

  #stir(kind: keyof Changed, id: string): void {
    this[kind].stir(id);
    for (const { changed, wake } of this.#followers) {
      const isFirst = changed.machines.size + changed.units.size === 0;
      changed[kind].add(id);
      if (isFirst) wake?.();
    }
  }
}

function nothing(): Changed {
  return { machines: new Set(), units: new Set() };
}
