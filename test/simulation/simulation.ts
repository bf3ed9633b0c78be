// Everything that takes part in one history.
import type { Deployment } from '../../src/controller/controller.ts';
import type { Store } from '../../src/store/store.ts';
import { Cloud } from './cloud.ts';
import { Invariants } from './invariants.ts';
import { Process } from './process.ts';
import type { Random, Scheduler } from './scheduler.ts';
import { CALM, type Weather } from './weather.ts';

export const NAME = 'shop';

export interface Setting {
  /** Two controllers with leases, or one without. */
  isShared: boolean;
  replays: boolean;
  /** The one point at which a controller crashes, counted from 1. */
  crashAt?: number;
}

export class Simulation {
  readonly scheduler: Scheduler;
  readonly random: Random;
  readonly store: Store;
  readonly cloud: Cloud;
  readonly invariants = new Invariants(this);
  readonly isShared: boolean;
  /** By name: the latest life of each controller. */
  readonly processes = new Map<string, Process>();
  /** How often each kind of thing has happened. */
  readonly counts: Record<string, number> = {};
  weather: Weather = CALM;
  /** How many points a controller could have crashed at so far. */
  points = 0;
  /** Those that have been given, and not yet answered. */
  readonly commands = new Set<Promise<unknown>>();
  readonly #crashAt: number | undefined;

  constructor(scheduler: Scheduler, store: Store, { isShared, replays, crashAt }: Setting) {
    this.scheduler = scheduler;
    this.random = scheduler.random;
    this.store = store;
    this.cloud = new Cloud(this, replays);
    this.isShared = isShared;
    this.#crashAt = crashAt;
  }

  start(name: string): void {
    this.scheduler.note(() => `${name} starts`);
    this.processes.set(name, new Process(this, name));
  }

  count(what: string, details: () => string = () => ''): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    this.scheduler.note(() => `* ${what} ${details()}`);
  }

  strikes(fault: keyof Weather, weight = 1): boolean {
    const strikes = this.weather[fault] > 0 && this.random.chance(this.weather[fault] * weight);
    if (strikes) this.count(fault);
    return strikes;
  }

  crashesHere(): boolean {
    return ++this.points === this.#crashAt || this.random.chance(this.weather.crash);
  }

  /** Those that a command can reach. */
  listening(): Process[] {
    return [...this.processes.values()].filter(({ dead, frozen, controller }) => controller && !dead && !frozen);
  }

  /** The deployment, as each controller has it that believes itself in charge. */
  deployments(): Deployment[] {
    return this.listening().flatMap(({ controller }) => controller.opened());
  }
}
