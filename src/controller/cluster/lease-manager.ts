// One controller's part in a shared store: it shows that it lives, evicts those that do not, and takes what they had.
import { setMaxListeners } from 'node:events';
import type { ControllerInfo } from '../../model/api/requests.ts';
import type { Write } from '../../store/records.ts';
import { CommitInDoubt, type Store } from '../../store/store.ts';
import { isOpenTo, type Lease, LeaseLost, type Member, type Roll } from '../../store/tables/leases.ts';
import { Loops } from '../engine/work-queue.ts';
import type { Seat, World } from '../env.ts';

const BEAT_EVERY = 1000;
/** Counted in rolls that were read, so that neither a watcher's own pause nor the database's is held against anyone. */
const BEATS_MISSED = 4;
/** No other controller can have evicted this one sooner after a beat. */
const LEASE_TIME = BEAT_EVERY * BEATS_MISSED;

/** The right to work on one deployment, until `signal` aborts. */
interface Grant extends Pick<Store, 'commit'> {
  epoch: number;
  signal: AbortSignal;
}

interface Tenant {
  open(name: string, stored: Write[], grant: Grant): void;
  /** The deployment is another controller's now, or is no more. */
  passed(name: string): void;
}

/** The fences keep a stale controller harmless. The timings here decide only how soon another takes its place. */
export class Tenancy {
  readonly seat: Seat;
  /** As last read. */
  roll: Roll = { members: [], leases: [] };
  readonly #world: World;
  readonly #tenant: Tenant;
  readonly #held = new Map<string, { epoch: number; end: AbortController }>();
  readonly #taking = new Map<string, Promise<void>>();
  readonly #takers: Loops;
  readonly #onRoll = new Set<(roll: Roll) => void>();
  readonly #stopping = new AbortController();
  /** By member: its last beat, and how many rolls have shown that one again. */
  #silences = new Map<string, { beat: number; rolls: number }>();
  /** Set while the last beat is recent. */
  #cancelLapse: (() => void) | undefined;
  #trouble: unknown;

  constructor(world: World, seat: Seat, tenant: Tenant) {
    this.#world = world;
    this.seat = seat;
    this.#tenant = tenant;
    this.#takers = new Loops('lease', world, this.#stopping.signal, (name) => this.take(name).then(() => undefined));
  }

  /** What this home held before is its own again at once: the home's lock proves that its last controller is dead. */
  async join(): Promise<void> {
    await this.#beat();
    const own = this.roll.leases.filter(({ holder }) => holder === this.seat.name);
    await Promise.allSettled(own.map(({ deployment }) => this.take(deployment)));
    this.#beatLater();
  }

  stop(): void {
    this.#stopping.abort();
    this.#lapse();
  }

  /** After `stop`: lets the others take over without waiting to miss it. */
  async leave(): Promise<void> {
    const self = this.roll.members.find(({ name }) => name === this.seat.name);
    if (self) await this.#world.store.leases.evict({ ...self, beat: undefined });
  }

  get stopped(): boolean {
    return this.#stopping.signal.aborted;
  }

  /** Why it holds nothing, while its beats fail. */
  get trouble(): unknown {
    return this.#cancelLapse ? undefined : this.#trouble;
  }

  summary(): Pick<ControllerInfo, 'name' | 'controllers'> {
    const { members, leases } = this.roll;
    const controllers = (this.#cancelLapse ? members : []).map(({ name, host }) => ({
      name,
      host,
      deployments: leases.flatMap(({ deployment, holder, used }) => (used && holder === name ? [deployment] : [])),
    }));
    return { name: this.seat.name, controllers };
  }

  holds({ deployment, epoch }: Lease): boolean {
    return this.#held.get(deployment)?.epoch === epoch;
  }

  onRoll(listener: (roll: Roll) => void): void {
    this.#onRoll.add(listener);
  }

  /** Takes up the deployment, if its lease is open to this controller. */
  take(name: string): Promise<void> {
    const taking = this.#taking.get(name) ?? this.#take(name).finally(() => this.#taking.delete(name));
    this.#taking.set(name, taking);
    return taking;
  }

  /** Lets go of the names under which nothing is on record. */
  async tidy(): Promise<void> {
    for (const lease of this.roll.leases) {
      const { deployment, epoch, used, attended } = lease;
      if (used || (attended && !this.holds(lease))) continue;
      if (!(await this.#world.store.leases.forget(deployment, epoch))) continue;
      this.#drop(deployment, epoch);
      this.#tenant.passed(deployment);
    }
  }

  async #take(name: string): Promise<void> {
    const { store, log } = this.#world;
    const before = await store.leases.find(name);
    if (!this.#cancelLapse || (before && this.holds(before))) return;
    const epoch = await store.leases.take(name, this.seat.name);
    if (epoch === undefined) return;
    this.#drop(name, epoch);
    const stored = await store.load(name);
    // After a freeze in the middle of the load, what was read may be partly its successor's work.
    const isPassed = this.roll.leases.some((lease) => lease.deployment === name && lease.epoch > epoch);
    if (!this.#cancelLapse || isPassed) return;

    const end = new AbortController();
    setMaxListeners(0, end.signal);
    const commit = async (_: string, writes: Write[]): Promise<void> => {
      if (end.signal.aborted) throw new LeaseLost(name);
      await store.commit(name, writes, epoch).catch((error) => {
        // Memory may no longer be what is on record. The next lease reads it afresh, and fences a commit still in flight.
        if (error instanceof LeaseLost || error instanceof CommitInDoubt) this.#drop(name, epoch);
        throw error;
      });
    };
    this.#held.set(name, { epoch, end });
    this.#tenant.open(name, stored, { epoch, commit, signal: end.signal });
    log.info({ deployment: name, epoch, from: before?.holder }, 'took a lease');
  }

  /** Only a lease of that epoch or an earlier one, since news of it may be older than a lease taken meanwhile. */
  #drop(name: string, upTo: number): void {
    const held = this.#held.get(name);
    if (!held || held.epoch > upTo) return;
    this.#held.delete(name);
    held.end.abort();
    this.#world.log.info({ deployment: name, epoch: held.epoch }, 'let go of a lease');
  }

  /** It may have been evicted. A cloud has no fence, so it stops calling that too. */
  #lapse(): void {
    this.#cancelLapse?.();
    this.#cancelLapse = undefined;
    for (const [name, { epoch }] of this.#held) this.#drop(name, epoch);
  }

  #beatLater(): void {
    this.#world.clock.after(BEAT_EVERY, async () => {
      if (this.#stopping.signal.aborted) return;
      try {
        await this.#beat();
        if (this.#trouble) this.#world.log.info({}, 'the database answers again');
        this.#trouble = undefined;
      } catch (error) {
        if (!this.#trouble) this.#world.log.error({ err: error }, 'cannot keep its leases');
        this.#trouble = error;
        this.#silences.clear();
      }
      this.#beatLater();
    });
  }

  async #beat(): Promise<void> {
    const { store, clock } = this.#world;
    const { name, host } = this.seat;
    const began = clock.now();
    await store.leases.beat({ name, host, session: this.seat.session() });
    let roll = await store.leases.roll();
    if (this.#stopping.signal.aborted) return;
    const left = LEASE_TIME - Math.max(0, clock.now() - began);
    this.#cancelLapse?.();
    this.#cancelLapse = clock.after(Math.max(0, left), () => this.#lapse());

    if (await this.#evictSilent(roll.members)) roll = await store.leases.roll();
    this.roll = roll;
    for (const lease of roll.leases) {
      this.#drop(lease.deployment, lease.epoch - 1);
      if (lease.holder !== name) this.#tenant.passed(lease.deployment);
    }
    // Not awaited: a large deployment takes a while to load, and the next beat must not wait for that.
    for (const lease of shareOf(roll, name)) if (!this.holds(lease)) this.#takers.wake(lease.deployment);
    for (const listener of this.#onRoll) listener(roll);
  }

  async #evictSilent(members: Member[]): Promise<boolean> {
    const before = this.#silences;
    this.#silences = new Map();
    let evicted = false;
    for (const member of members) {
      const { name, beat } = member;
      const seen = before.get(name);
      const rolls = seen?.beat === beat ? seen.rolls + 1 : 0;
      this.#silences.set(name, { beat, rolls });
      if (rolls < BEATS_MISSED || !(await this.#world.store.leases.evict(member))) continue;
      evicted = true;
      this.#world.log.info({ controller: name }, 'evicted a silent controller');
      await this.seat.disconnect(name);
    }
    return evicted;
  }
}

/** Its own leases, and its part of those that nobody attends: each of these goes to whoever has the fewest. */
function shareOf({ members, leases }: Roll, self: string): Lease[] {
  const shares = new Map(members.map(({ name }) => [name, [] as Lease[]]));
  const used = leases.filter((lease) => lease.used);
  for (const lease of used) shares.get(lease.holder)?.push(lease);
  for (const lease of used) {
    if (shares.has(lease.holder) || !isOpenTo(lease, self)) continue;
    const [fewest] = [...shares.values()].sort((a, b) => a.length - b.length);
    fewest?.push(lease);
  }
  return shares.get(self) ?? [];
}
