import type { Instance } from '../model/instance.ts';
import { applicationOf } from '../model/names.ts';
import type { Orders, UnitSpec } from '../model/unit.ts';
import { canonical, same } from '../model/value.ts';
import type { Ledger } from '../store/ledger.ts';
import type { ApplicationRecord, DeploymentRecord, MachineRecord, UnitRecord, Write } from '../store/records.ts';
import { applicationFor, identityOf, machineOf, recordOf } from './lookup.ts';
import { hasStarted, mayRestart, Renderer, type Rendering } from './render.ts';
import { gateOf } from './rollout/gates.ts';
import type { Vault } from './world.ts';

/** What is wanted of a unit now. */
export interface Wish {
  /** None while there is nothing to tell its agent. */
  orders?: Orders;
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
  readonly #ledger: Ledger;
  readonly #vault: Vault;
  readonly #known = new Map<string, Wish>();
  /** Those made from the unit and its machine alone, which most changes of its orders leave as they are. */
  readonly #specs = new Map<string, Rendering>();
  readonly #digests = new WeakMap<UnitSpec, string>();
  /** By application: the units whose templates looked at its units. */
  readonly #readers = new Map<string, Set<string>>();

  constructor(ledger: Ledger, vault: Vault) {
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
        this.#specs.delete(id);
      }
    };
    for (const { table, id, before, after } of writes) {
      if (table === 'units' && differ(before, after, NO_SPEC_INPUTS)) forget([{ id }]);
      else if (table === 'units' && haveOtherOrders(before, after)) units.add(id);
      if (table === 'machines' && !same(machineInputs(before), machineInputs(after))) forget(ledger.unitsOn(id));
      if (table === 'applications') applications.add(id);
      if (table === 'applications' && !same(gateInputs(before), gateInputs(after))) forget(ledger.unitsOf(id));
      if (table === 'deployments' && !same(sharedInputs(before), sharedInputs(after))) forget(ledger.all('units'));
    }
    for (const unit of units) applications.add(applicationOf(unit));
    for (const application of applications) {
      for (const reader of this.#readers.get(application) ?? []) units.add(reader);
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

    const { spec, obstacle } = rendering.kind === 'spec' ? { spec: rendering.spec } : { obstacle: rendering };
    if (!spec && !unit.report) return { obstacle };
    // With no new spec, a running unit goes on with its old one, and a stopped one stays stopped.
    const stopped = (unit.stopped && unit.drain?.done !== false) || (!spec && !hasStarted(unit));
    if (!stopped && unit.turn !== 'changing' && mayRestart(unit, rendering)) return { held: true };
    const migrate = application?.migration?.unit === unit.id && application.migration.revision === spec?.revision;
    const orders = { ...identity, spec, stopped, restart: unit.restart, attempt: unit.attempt, migrate };
    const paused = recordOf(ledger)?.paused !== undefined;
    const digest = this.#vault.digest(canonical({ ...orders, spec: spec && this.#digestOf(spec) }));
    return { obstacle, orders: { ...orders, paused, digest } };
  }

  #render(unit: UnitRecord, machine: MachineRecord, instance: Instance): Rendering {
    const kept = this.#specs.get(unit.id);
    if (kept) return kept;
    const renderer = new Renderer(this.#ledger, this.#vault);
    const rendering = renderer.render(unit, machine, instance);
    for (const name of renderer.read) this.#readers.set(name, (this.#readers.get(name) ?? new Set()).add(unit.id));
    if (renderer.read.size === 0 && rendering.kind === 'spec' && !rendering.spec.charm)
      this.#specs.set(unit.id, rendering);
    return rendering;
  }

  #digestOf(spec: UnitSpec): string {
    const digest = this.#digests.get(spec) ?? this.#vault.digest(canonical(spec));
    this.#digests.set(spec, digest);
    return digest;
  }
}

// The parts of each record that orders can depend on.

const NO_INPUTS = new Set<keyof UnitRecord>(['report', 'lastEvent', 'trouble', 'unwellSince']);
const NO_SPEC_INPUTS = new Set<keyof UnitRecord>([
  ...NO_INPUTS,
  'listed',
  'turn',
  'drain',
  'stopped',
  'restart',
  'restartsAsked',
  'attempt',
]);

function differ(
  before: UnitRecord | undefined,
  after: UnitRecord | undefined,
  ignored: Set<keyof UnitRecord>,
): boolean {
  if (!before || !after) return true;
  const keys = [...Object.keys(before), ...Object.keys(after)] as (keyof UnitRecord)[];
  return keys.some((key) => !ignored.has(key) && !same(before[key], after[key]));
}

function haveOtherOrders(before: UnitRecord | undefined, after: UnitRecord | undefined): boolean {
  const reported = ({ report }: Partial<UnitRecord> = {}): unknown =>
    report && [report.stopped, report.restartKey, report.paused];
  return differ(before, after, NO_INPUTS) || !same(reported(before), reported(after));
}

function machineInputs(machine: MachineRecord | undefined): unknown {
  return machine && [machine.instance, machine.agent?.facts];
}

function gateInputs(application: ApplicationRecord | undefined): unknown {
  return application && [application.revision, application.cleared, application.migration];
}

function sharedInputs(record: DeploymentRecord | undefined): unknown {
  return record && [record.relations, record.relationNumbers, record.paused];
}
