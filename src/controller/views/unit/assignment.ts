import { hasStarted, mayRestart, Renderer, type Rendering } from '../../../drivers/native/control/render.ts';
import type { Instance } from '../../../model/machines/instance.ts';
import { applicationOf } from '../../../model/names.ts';
import type { Assignment } from '../../../model/unit.ts';
import { same } from '../../../model/value.ts';
import type { ApplicationRecord, DeploymentRecord, MachineRecord, UnitRecord, Write } from '../../../store/records.ts';
import type { StateStore } from '../../../store/state/state-store.ts';
import type { Vault } from '../../env.ts';
import { applicationFor, identityOf, machineOf, recordOf } from '../records.ts';
import { gateOf } from '../rollout.ts';

/** What is wanted of a unit now. */
interface Wish {
  /** None while there is nothing to tell its agent. */
  orders?: Assignment;
  /** Why it has no spec. */
  obstacle?: Exclude<Rendering, { kind: 'spec' }>;
  /** Its new spec may restart it, so it is held back until its turn. */
  held?: boolean;
}

const AHEAD = { kind: 'waiting', message: 'it runs a revision that is newer than the backup; deploy again' } as const;

/**
 * A unit's orders follow from the records alone, so they are remembered and never stored. They are forgotten in
 * the very step in which a commit outdates them, so nothing can look settled while a list is on its way.
 */
export class Wishes {
  readonly #ledger: StateStore;
  readonly #vault: Vault;
  readonly #known = new Map<string, Wish>();
  /** Most changes of a unit's orders leave its spec as it is. */
  readonly #specs = new Map<string, Rendering>();
  /** By application: the units whose templates looked at its units. */
  readonly #readers = new Map<string, Set<string>>();

  constructor(ledger: StateStore, vault: Vault) {
    this.#ledger = ledger;
    this.#vault = vault;
  }

  of(unit: UnitRecord): Wish {
    const wish = this.#known.get(unit.id) ?? this.#make(unit);
    this.#known.set(unit.id, wish);
    return wish;
  }

  /** Forgets what these writes may have changed, and names those units. */
  outdate(writes: Write[]): Set<string> {
    const ledger = this.#ledger;
    const units = new Set<string>();
    const applications = new Set<string>();
    const forget = (records: { id: string }[]): void => {
      for (const { id } of records) {
        units.add(id);
        applications.add(applicationOf(id));
        this.#specs.delete(id);
      }
    };
    for (const { table, id, before, after } of writes) {
      if (table === 'units') {
        if (!before || !after || differ(before, after, NO_SPEC_INPUTS) || hasStopped(before, after)) forget([{ id }]);
        else if (haveOtherOrders(before, after)) units.add(id);
        if (before && after && lookDifferent(before, after)) applications.add(applicationOf(id));
      }
      if (table === 'machines' && !same(machineInputs(before), machineInputs(after))) forget(ledger.unitsOn(id));
      if (table === 'applications') applications.add(id);
      if (table === 'applications' && !same(gateInputs(before), gateInputs(after))) forget(ledger.unitsOf(id));
      if (table === 'deployments' && !same(sharedInputs(before), sharedInputs(after))) forget(ledger.all('units'));
    }
    for (const application of applications) {
      for (const reader of this.#readers.get(application) ?? []) {
        units.add(reader);
        this.#specs.delete(reader);
      }
      this.#readers.delete(application);
    }
    for (const unit of units) this.#known.delete(unit);
    return units;
  }

  #make(unit: UnitRecord): Wish {
    const ledger = this.#ledger;
    const machine = machineOf(ledger, unit);
    const identity = identityOf(unit, machine);
    if (!identity || !machine.instance || !machine.agent || unit.removing) return {};
    if (unit.ahead) return { obstacle: AHEAD };

    const application = ledger.get('applications', applicationOf(unit.id));
    const gate = hasStarted(unit) ? undefined : gateOf(application, applicationFor(ledger, unit), unit.id);
    const rendering: Rendering = gate
      ? { kind: 'waiting', message: gate }
      : this.#render(unit, machine, machine.instance);

    const { spec, digest: ofSpec = '' } = rendering.kind === 'spec' ? rendering : {};
    const obstacle = rendering.kind === 'spec' ? undefined : rendering;
    if (!spec && !unit.report) return { obstacle };
    // With no new spec, a running unit goes on with its old one, and a stopped one stays stopped.
    const stopped = (unit.stopped && unit.drain?.done !== false) || (!spec && !hasStarted(unit));
    if (!stopped && unit.turn !== 'changing' && mayRestart(unit, rendering)) return { held: true };
    const migrate = application?.migration?.unit === unit.id && application.migration.revision === spec?.revision;
    const flags = {
      paused: recordOf(ledger)?.paused !== undefined,
      protected: application?.protected === true && unit.hasRun === true,
      mayMigrate: migrate && application.migration?.running === true,
    };
    const { id, name, dir } = identity;
    const { restart, attempt } = unit;
    const digest = [ofSpec, Number(stopped), restart, attempt, Number(migrate)].join('.');
    return { obstacle, orders: { id, name, dir, spec, stopped, restart, attempt, migrate, ...flags, digest } };
  }

  #render(unit: UnitRecord, machine: MachineRecord, instance: Instance): Rendering {
    const kept = this.#specs.get(unit.id);
    if (kept) return kept;
    const renderer = new Renderer(this.#ledger, this.#vault);
    const rendering = renderer.render(unit, machine, instance);
    for (const name of renderer.read) this.#readers.set(name, (this.#readers.get(name) ?? new Set()).add(unit.id));
    if (rendering.kind === 'spec') this.#specs.set(unit.id, rendering);
    return rendering;
  }
}

// The parts of each record that orders can depend on.

const NO_INPUTS = new Set<keyof UnitRecord>(['report', 'lastEvent', 'trouble', 'unwellSince']);
const NO_SPEC_INPUTS = new Set<keyof UnitRecord>([
  ...NO_INPUTS,
  'listed',
  'hasRun',
  'turn',
  'drain',
  'stopped',
  'restart',
  'restartsAsked',
  'attempt',
]);

function differ(before: UnitRecord, after: UnitRecord, ignored: Set<keyof UnitRecord>): boolean {
  const differIn = (unit: UnitRecord): boolean =>
    (Object.keys(unit) as (keyof UnitRecord)[]).some((key) => !ignored.has(key) && !same(before[key], after[key]));
  return differIn(before) || differIn(after);
}

/** Only a unit that runs keeps the last member of a need. */
function hasStopped(before: UnitRecord, after: UnitRecord): boolean {
  return hasStarted(before) && !hasStarted(after);
}

function haveOtherOrders(before: UnitRecord, after: UnitRecord): boolean {
  const reported = ({ report }: UnitRecord): unknown => report && [report.stopped, report.restartKey];
  return differ(before, after, NO_INPUTS) || !same(reported(before), reported(after));
}

/** To the templates of others, beyond what its own spec is made from. */
function lookDifferent(before: UnitRecord, after: UnitRecord): boolean {
  return before.listed !== after.listed || before.report?.stopped !== after.report?.stopped;
}

function machineInputs(machine: MachineRecord | undefined): unknown {
  return machine && [machine.instance, machine.agent?.facts];
}

function gateInputs(application: ApplicationRecord | undefined): unknown {
  return application && [application.revision, application.cleared, application.migration, application.protected];
}

function sharedInputs(record: DeploymentRecord | undefined): unknown {
  return record && [record.relations, record.relationNumbers, record.paused];
}
