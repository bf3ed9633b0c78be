import { applicationOf } from '../model/names.ts';
import type { Orders } from '../model/unit.ts';
import { canonical, same } from '../model/value.ts';
import type { Ledger } from '../store/ledger.ts';
import type { UnitRecord, Write } from '../store/records.ts';
import { identityOf, machineOf } from './lookup.ts';
import { hasStarted, Renderer, type Rendering } from './render.ts';
import type { Vault } from './world.ts';

/** What is wanted of a unit now. */
export interface Wish {
  /** None while there is nothing to tell its agent. */
  orders?: Orders;
  /** Why it has no spec. */
  obstacle?: Exclude<Rendering, { kind: 'spec' }>;
}

/**
 * A unit's orders follow from the records alone, so they are remembered and never stored. They are forgotten in
 * the very step in which a commit outdates them, so nothing can look settled while a list is on its way.
 */
export class Wishes {
  readonly #ledger: Ledger;
  readonly #vault: Vault;
  readonly #known = new Map<string, Wish>();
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
    const units = new Set<string>();
    const applications = new Set<string>();
    const touch = (unit: string): void => {
      units.add(unit);
      applications.add(applicationOf(unit));
    };
    for (const write of writes) {
      if (write.table === 'units' && !same(relevant(write.before), relevant(write.after))) touch(write.id);
      if (write.table === 'applications') applications.add(write.id);
      if (write.table === 'machines') for (const { id } of this.#ledger.unitsOn(write.id)) touch(id);
      if (
        write.table === 'secrets' ||
        (write.table === 'deployments' && !same(write.before?.relations, write.after?.relations))
      ) {
        for (const { id } of this.#ledger.all('units')) units.add(id);
      }
    }
    for (const application of applications) {
      for (const reader of this.#readers.get(application) ?? []) units.add(reader);
      this.#readers.delete(application);
    }
    for (const unit of units) this.#known.delete(unit);
    return units;
  }

  #make(unit: UnitRecord): Wish {
    const machine = machineOf(this.#ledger, unit);
    const identity = identityOf(unit, machine);
    if (!identity || !machine.instance || !machine.agent || unit.removing) return {};

    const renderer = new Renderer(this.#ledger, this.#vault);
    const rendering = renderer.render(unit, machine, machine.instance);
    for (const application of renderer.read) {
      this.#readers.set(application, (this.#readers.get(application) ?? new Set()).add(unit.id));
    }

    const { spec, obstacle } = rendering.kind === 'spec' ? { spec: rendering.spec } : { obstacle: rendering };
    if (!spec && !unit.report) return { obstacle };
    // With no new spec, a running unit goes on with its old one, and a stopped one stays stopped.
    const stopped = unit.stopped || (!spec && !hasStarted(unit));
    const orders = { ...identity, spec, stopped, restart: unit.restart, attempt: unit.attempt };
    return { obstacle, orders: { ...orders, digest: this.#vault.digest(canonical(orders)) } };
  }
}

/** The parts of a unit's record that anybody's orders can depend on. */
function relevant(unit: UnitRecord | undefined): unknown {
  return (
    unit && { ...unit, report: unit.report && [unit.report.stopped, unit.report.exports], lastEvent: 0, trouble: '' }
  );
}
