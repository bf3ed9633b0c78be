// An agent that speaks the real protocol and runs nothing. The scale benchmark uses it too.
import type { Readable, Writable } from 'node:stream';
import { BilletError } from '../../src/model/errors.ts';
import { type Assignment, flagsOf, type UnitEvent, type UnitReport } from '../../src/model/unit.ts';
import { ATTACHED, type Authority, type UnitUpdate } from '../../src/protocol/messages.ts';
import { Peer } from '../../src/protocol/peer.ts';

export interface Habitat {
  /** The one that the controller expects. */
  build: string;
  after(ms: number, then: () => void): unknown;
  /** How long a pass, a restart or a removal takes. */
  effort(): number;
  onRemove?(id: string, name: string): void;
  /** The unit's running service is about to be stopped, restarted or removed. */
  onInterrupt?(name: string): void;
  onMigrate?(name: string, revision: number): void;
  /** The unit has come up at this revision, after a restart or without one. */
  onReady?(unit: Unit, revision: number, isRestart: boolean): void;
  onDeath?(unit: Unit): void;
}

export interface Unit {
  orders: Assignment;
  condition: Pick<
    UnitReport,
    'busy' | 'state' | 'serving' | 'restarts' | 'starts' | 'migrated' | 'migrating' | 'hasRun' | 'steps'
  >;
  events: UnitEvent[];
  /** The revision that it was last brought up at, and how often it had been started by then. */
  broughtUp?: { revision: number; starts: number };
  /** No pass succeeds any more. */
  ruined?: boolean;
  /** How often the version `flaky` has crashed since the last assignment. */
  crashes?: number;
  /** Resolves when the `migrate` hook that is running has ended. */
  hook?: Promise<void>;
}

const NEWS_DELAY = 2;
/** How long the version `flaky` runs before it crashes. */
export const FLAKY_LIFE = 400;
/** After so many crashes it stays down, so that a history comes to rest. */
const FLAKY_CRASHES = 2;
/** In passes, so that commands often meet a migration under way. */
const MIGRATION_EFFORT = 8;

export class Agent {
  /** By their random ids. */
  readonly units = new Map<string, Unit>();
  readonly #habitat: Habitat;
  readonly #changed = new Set<Unit>();
  #authority: Authority | undefined;
  #current: { link: Peer; listening: boolean } | undefined;

  constructor(habitat: Habitat) {
    this.#habitat = habitat;
  }

  serve(input: Readable, output: Writable): void {
    const calls = {
      retire: () => void this.#habitat.after(1, () => link.close()),
      ping: () => {},
      sync: () => {
        this.#current = { link, listening: true };
        return { facts: {}, units: [...this.units.values()].map(newsOf) };
      },
      ensureUnit: (orders) => this.#ensure(orders),
      removeUnit: ({ id, name }) => this.#remove(id, name),
      awaitQuiet: () => ({ quiet: true }),
      portsInUse: () => [],
      readMetrics: () => ({}),
    };
    for (const [name, call] of Object.entries(calls)) {
      calls[name] = (params) => {
        if (this.#current?.link !== link) throw new BilletError('conflict', 'this connection has not been accepted');
        return call(params);
      };
    }
    const hello = (caller: Authority) => {
      const { store, epoch } = this.#authority ?? caller;
      if (store !== caller.store || epoch > caller.epoch) throw new BilletError('conflict', 'it obeys another');
      this.#authority = caller;
      this.hangUp();
      this.#current = { link, listening: false };
      return { build: this.#habitat.build, pid: 1 };
    };
    output.write(`${ATTACHED}\n`);
    const link = new Peer(input, output, { ...calls, hello });
  }

  /** As when it is restarted: its units carry on. */
  hangUp(): void {
    this.#current?.link.close();
  }

  /** The unit's service dies. It is started again, which works unless it is `ruined`. */
  kill(unit: Unit, ruined = false): void {
    const { condition, events, orders } = unit;
    if (condition.state !== 'ready' || condition.busy) return;
    const task = { name: 'service died', state: 'done', message: '', startedAt: Date.now() } as const;
    const sequence = (events.at(-1)?.sequence ?? 0) + 1;
    unit.events = [...events.slice(-9), { sequence, kind: 'recover', revision: unit.broughtUp?.revision, task }];
    this.#habitat.onDeath?.(unit);
    unit.ruined = ruined;
    this.#set(unit, { state: 'starting', serving: false, restarts: condition.restarts + 1 });
    this.#finishLater(unit, orders);
  }

  #ensure(given: Assignment): void {
    const known = this.units.get(given.id);
    const before = known?.orders;
    const orders = { ...given, spec: given.spec ?? before?.spec };
    const unit = known ?? { orders, condition: { state: 'installing', serving: false, restarts: 0 }, events: [] };
    this.units.set(given.id, unit);
    unit.orders = orders;
    this.#set(unit, {});
    if (before?.digest === orders.digest) {
      this.#migrateIfAllowed(unit);
      return;
    }
    if (!unit.hook) this.#set(unit, { migrating: undefined });

    const { state, serving, starts = 0 } = unit.condition;
    const restarts = before?.restart !== orders.restart || before?.spec?.restartKey !== orders.spec?.restartKey;
    const onlyLists = before?.restart === orders.restart && before.spec?.revision === orders.spec?.revision;
    const steps = [{ name: 'start the service', state: 'running', message: '', startedAt: Date.now() }];
    if (state === 'ready' && (orders.stopped || restarts)) this.#habitat.onInterrupt?.(orders.name);
    if (orders.stopped) this.#set(unit, { busy: true, state: 'stopping', serving: false, steps: [] });
    else if (state === 'ready' && !restarts) this.#set(unit, { busy: true, steps: [] });
    else this.#set(unit, { busy: true, state: 'starting', serving: serving && onlyLists, steps, starts: starts + 1 });
    unit.crashes = 0;
    this.#finishLater(unit, orders);
  }

  #finishLater(unit: Unit, { digest, stopped, spec, migrate }: Assignment): void {
    this.#habitat.after(this.#habitat.effort(), () => {
      // The end of a hook that is running begins another pass.
      if (unit.orders.digest !== digest || unit.hook) return;
      if (migrate && !unit.orders.migrationDone && !stopped && unit.condition.migrated !== spec?.revision) {
        this.#set(unit, { migrating: spec?.revision });
        return this.#migrateIfAllowed(unit);
      }
      const version = spec?.workload?.env.VERSION;
      const fails = unit.ruined || version === 'broken' || unit.crashes >= FLAKY_CRASHES;
      const state = stopped ? 'stopped' : fails ? 'failed' : 'ready';
      const ending = { state: fails ? 'failed' : 'done', endedAt: Date.now() };
      const steps = unit.condition.steps.map((step) => ({ ...step, ...ending }));
      const hasRun = unit.condition.hasRun || state === 'ready';
      this.#set(unit, { busy: false, state, serving: state === 'ready', hasRun, steps });
      if (state === 'ready') this.#cameUp(unit, spec.revision, version === 'flaky');
    });
  }

  #cameUp(unit: Unit, revision: number, isFlaky: boolean): void {
    const { starts = 0 } = unit.condition;
    const before = unit.broughtUp;
    const broughtUp = { revision, starts };
    unit.broughtUp = broughtUp;
    this.#habitat.onReady?.(unit, revision, before !== undefined && before.starts !== starts);
    if (!isFlaky) return;
    this.#habitat.after(FLAKY_LIFE, () => {
      if (unit.broughtUp !== broughtUp || unit.condition.busy || !this.units.has(unit.orders.id)) return;
      unit.crashes += 1;
      this.kill(unit);
    });
  }

  /** Like the real agent's, a hook that has begun runs to its end whatever orders come. */
  #migrateIfAllowed(unit: Unit): void {
    const revision = unit.condition.migrating;
    if (revision === undefined || unit.hook || !unit.orders.mayMigrate) return;
    this.#habitat.onMigrate?.(unit.orders.name, revision);
    unit.hook = new Promise((resolve) => {
      this.#habitat.after(MIGRATION_EFFORT * this.#habitat.effort(), () => {
        unit.hook = undefined;
        this.#set(unit, { migrating: undefined, migrated: revision });
        this.#finishLater(unit, unit.orders);
        resolve();
      });
    });
  }

  async #remove(id: string, name: string): Promise<{ warnings: string[] }> {
    this.#habitat.onRemove?.(id, name);
    const unit = this.units.get(id);
    if (unit?.condition.state === 'ready') this.#habitat.onInterrupt?.(name);
    if (unit) unit.orders = { ...unit.orders, migrate: false, mayMigrate: false };
    await unit?.hook;
    await new Promise((resolve) => this.#habitat.after(this.#habitat.effort(), resolve));
    this.units.delete(id);
    return { warnings: [] };
  }

  #set(unit: Unit, condition: Partial<Unit['condition']>): void {
    Object.assign(unit.condition, condition);
    if (this.#changed.size === 0) this.#habitat.after(NEWS_DELAY, () => this.#publish());
    this.#changed.add(unit);
  }

  #publish(): void {
    const units = [...this.#changed].filter(({ orders }) => this.units.has(orders.id)).map(newsOf);
    this.#changed.clear();
    if (this.#current?.listening && units.length > 0)
      this.#current.link.call('statusUpdate', { units }).catch(() => {});
  }
}

function newsOf({ orders, condition, events }: Unit): UnitUpdate {
  const { id, name, digest, stopped, restart, spec } = orders;
  const { revision = 0, restartKey = '' } = spec ?? {};
  const message = condition.state === 'failed' ? 'it does not start' : '';
  const asked = { id, name, digest, stopped, ...flagsOf(orders), restart, revision, restartKey };
  return { report: { ...asked, ...condition, message, output: [], exports: {} }, events };
}
