// One life of one controller: the real one, in an environment that is made here.

import { createHash } from 'node:crypto';
import { Controller, type Env } from '../../src/controller/controller.ts';
import { DRIVERS } from '../../src/drivers/control-drivers.ts';
import { BilletError, isBilletError, messageOf } from '../../src/model/errors.ts';
import type { Vault } from '../../src/model/vault.ts';
import { LocationRegistry } from '../../src/providers/traits.ts';
import { CommitInDoubt, type Store } from '../../src/store/store.ts';
import { BUILD } from './cloud.ts';
import { SimulatedProvider } from './provider.ts';
import type { Actor } from './scheduler.ts';
import type { Simulation } from './simulation.ts';

const RESTART_WITHIN = 7000;

const vault: Vault = {
  seal: (text) => `sealed ${text}`,
  open: (sealed) => sealed.slice('sealed '.length),
  digest: (text) => createHash('sha1').update(text).digest('base64url').slice(0, 12),
};

export class Process implements Actor {
  readonly name: string;
  readonly onDeath = new Set<() => void>();
  dead = false;
  frozen?: (() => void)[];
  /** Until then it cannot reach the store. */
  cutOffUntil = 0;
  /** Once it has started. */
  controller?: Controller;
  readonly #simulation: Simulation;

  constructor(simulation: Simulation, name: string) {
    this.#simulation = simulation;
    this.name = name;
    Controller.start(this.#env()).then(
      (controller) => (this.controller = controller),
      (error) => this.crash(`as it starts: ${this.expect(error)}`),
    );
  }

  /** Another takes its place in a while. */
  crash(when: string): void {
    if (this.dead) return;
    const { scheduler, random } = this.#simulation;
    this.#simulation.count('crash', () => `${this.name} ${when}`);
    this.dead = true;
    for (const end of this.onDeath) end();
    scheduler.after(random.between(0, RESTART_WITHIN), () => this.#simulation.start(this.name));
  }

  freeze(): void {
    if (this.frozen) return;
    const { scheduler, random } = this.#simulation;
    const time = random.between(2000, 10_000);
    this.#simulation.count('freeze', () => `${this.name} for ${time} ms`);
    this.frozen = [];
    scheduler.after(time, () => {
      const missed = this.frozen ?? [];
      this.frozen = undefined;
      for (const run of missed) scheduler.after(0, run, this);
    });
  }

  /** A point at which it may die, and then never resolves, or freeze. */
  async atRisk(when: string): Promise<void> {
    const simulation = this.#simulation;
    if (!this.dead && simulation.crashesHere()) this.crash(when);
    else if (simulation.random.chance(simulation.weather.freeze)) this.freeze();
    // What it was about to do comes first on waking, before any timer can tell it that it is stale.
    if (this.frozen) await new Promise((resolve) => this.frozen?.unshift(resolve));
    if (this.dead) await new Promise(() => {});
  }

  /** Any error but one that billet meant, or an abort, is a bug. Gives its message. */
  expect(error: unknown): string {
    if (!isBilletError(error) && error?.name !== 'AbortError') this.#simulation.scheduler.fail(error);
    return messageOf(error);
  }

  #env(): Env {
    const { scheduler, random, store, isShared } = this.#simulation;
    const { name } = this;
    const provider = new SimulatedProvider(this.#simulation, this);
    const session = random.hex(4);
    return {
      store: this.#remote(store),
      member: isShared ? { name, host: name, session: () => session, disconnect: async () => {} } : undefined,
      clock: { now: () => scheduler.now, after: (ms, then) => scheduler.after(ms, then, this) },
      random: (bytes) => random.hex(bytes),
      vault,
      drivers: DRIVERS,
      log: {
        info: (fields, message) => scheduler.note(() => `${name}: ${message} ${JSON.stringify(fields)}`),
        error: ({ err, ...fields }, message) => {
          const why = err ? this.expect(err) : '';
          scheduler.note(() => `${name}: ${message} ${JSON.stringify(fields)} ${why}`);
        },
      },
      locationTypes: new LocationRegistry([{ name: 'simulated', mutableSettings: [] }]),
      openProvider: async () => provider,
      agent: { build: BUILD, code: Buffer.alloc(0) },
      runtimes: () => [],
    };
  }

  /** The real store, or a part of it, with each call made over a network. */
  #remote<T extends object>(target: T): T {
    return new Proxy(target, {
      get: (_, key: string) => {
        const value = target[key];
        if (typeof value === 'function') return (...args) => this.#ask(key, () => value.apply(target, args), args);
        return typeof value === 'object' && key !== 'identity' ? this.#remote(value) : value;
      },
    });
  }

  async #ask(call: string, run: () => Promise<unknown>, args: Parameters<Store['commit']>): Promise<unknown> {
    const simulation = this.#simulation;
    const { scheduler, random, isShared, invariants } = simulation;
    const isCommit = call === 'commit';
    if (isCommit) await this.atRisk('before a commit');
    const isCutOff = this.cutOffUntil > scheduler.now || simulation.strikes('storeFailure');
    const delay = simulation.strikes('storeDelay') ? random.between(100, 7000) : random.between(0, 3);
    // A database server goes on with what it was sent. SQLite is part of the process.
    await scheduler.sleep(delay, isShared && !this.dead ? undefined : this);
    const [outcome] = await Promise.allSettled([
      isCutOff ? Promise.reject(new BilletError('unavailable', 'cannot reach the store')) : run(),
    ]);
    const isRecorded = isCommit && outcome.status === 'fulfilled';
    if (isRecorded) invariants.committed(this.name, args[1]);
    await scheduler.sleep(random.between(0, 3), this);
    if (isRecorded) await this.atRisk('after a commit');
    if (isRecorded && isShared && simulation.strikes('storeFailure')) throw new CommitInDoubt('the answer was lost');
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }
}
