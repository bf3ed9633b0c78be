// One controller's part in a shared store: it sends heartbeats, evicts the controllers that do not, and takes their
// leases.
import { setMaxListeners } from 'node:events';
import type { ControllerInfo } from '../../model/api/requests.ts';
import type { Write } from '../../store/records.ts';
import { CommitInDoubt, type Store } from '../../store/store.ts';
import { isOpenTo, type Lease, LeaseLost, type Member, type Membership } from '../../store/tables/leases.ts';
import { WorkQueue } from '../engine/work-queue.ts';
import type { ClusterMember, Env } from '../env.ts';

const HEARTBEAT_INTERVAL_MS = 1000;
/**
 * Counted in reads of the membership, so that neither this controller's pause nor the database's is held against
 * another.
 */
const HEARTBEATS_MISSED = 4;
/** No other controller can have evicted this one sooner after a heartbeat. */
const LEASE_MS = HEARTBEAT_INTERVAL_MS * HEARTBEATS_MISSED;

/** The right to work on one deployment, until `signal` aborts. */
export interface Grant extends Pick<Store, 'commit'> {
  epoch: number;
  signal: AbortSignal;
}

interface LeaseHolder {
  open(name: string, stored: Write[], grant: Grant): void;
  /** The deployment is another controller's now, or is no more. */
  lost(name: string): void;
}

/** The fences keep a stale controller harmless. The timings here decide only how soon another takes its place. */
export class LeaseManager {
  readonly member: ClusterMember;
  /** The members and leases, as last read. */
  membership: Membership = { members: [], leases: [] };
  readonly #env: Env;
  readonly #holder: LeaseHolder;
  readonly #held = new Map<string, { epoch: number; end: AbortController }>();
  readonly #taking = new Map<string, Promise<void>>();
  readonly #takers: WorkQueue;
  readonly #onMembership = new Set<(membership: Membership) => void>();
  readonly #stopping = new AbortController();
  /** By member: its last heartbeat, and how many reads have shown the same one. */
  #silences = new Map<string, { beat: number; reads: number }>();
  /** Set while the last heartbeat is recent. */
  #cancelExpiry: (() => void) | undefined;
  #lastError: unknown;

  constructor(env: Env, member: ClusterMember, holder: LeaseHolder) {
    this.#env = env;
    this.member = member;
    this.#holder = holder;
    this.#takers = new WorkQueue({ reconciler: 'lease' }, env, this.#stopping.signal, (name) =>
      this.take(name).then(() => undefined),
    );
  }

  /**
   * Takes back at once the leases that this home held before: the home's lock proves that its last controller is dead.
   */
  async join(): Promise<void> {
    await this.#heartbeat();
    const own = this.membership.leases.filter(({ holder }) => holder === this.member.name);
    await Promise.allSettled(own.map(({ deployment }) => this.take(deployment)));
    this.#scheduleHeartbeat();
  }

  stop(): void {
    this.#stopping.abort();
    this.#expire();
  }

  /** After `stop`: lets the others take over without waiting for missed heartbeats. */
  async leave(): Promise<void> {
    const self = this.membership.members.find(({ name }) => name === this.member.name);
    if (self) await this.#env.store.leases.evict({ ...self, beat: undefined });
  }

  get stopped(): boolean {
    return this.#stopping.signal.aborted;
  }

  /** Why this controller holds no lease, while its heartbeats fail. */
  get lastError(): unknown {
    return this.#cancelExpiry ? undefined : this.#lastError;
  }

  summary(): Pick<ControllerInfo, 'name' | 'controllers'> {
    const { members, leases } = this.membership;
    const controllers = (this.#cancelExpiry ? members : []).map(({ name, host }) => ({
      name,
      host,
      deployments: leases.flatMap(({ deployment, holder, used }) => (used && holder === name ? [deployment] : [])),
    }));
    return { name: this.member.name, controllers };
  }

  holds({ deployment, epoch }: Lease): boolean {
    return this.#held.get(deployment)?.epoch === epoch;
  }

  onMembership(listener: (membership: Membership) => void): void {
    this.#onMembership.add(listener);
  }

  /** Takes the deployment, if its lease is open to this controller. */
  take(name: string): Promise<void> {
    const taking = this.#taking.get(name) ?? this.#take(name).finally(() => this.#taking.delete(name));
    this.#taking.set(name, taking);
    return taking;
  }

  /** Gives up the leases of names under which nothing is on record. */
  async prune(): Promise<void> {
    for (const lease of this.membership.leases) {
      const { deployment, epoch, used, holderAlive } = lease;
      if (used || (holderAlive && !this.holds(lease))) continue;
      if (!(await this.#env.store.leases.forget(deployment, epoch))) continue;
      this.#drop(deployment, epoch);
      this.#holder.lost(deployment);
    }
  }

  async #take(name: string): Promise<void> {
    const { store, log } = this.#env;
    const before = await store.leases.find(name);
    if (!this.#cancelExpiry || (before && this.holds(before))) return;
    const epoch = await store.leases.take(name, this.member.name);
    if (epoch === undefined) return;
    this.#drop(name, epoch);
    const stored = await store.load(name);
    // After a freeze in the middle of the load, what was read may be partly its successor's work.
    const isPassed = this.membership.leases.some((lease) => lease.deployment === name && lease.epoch > epoch);
    if (!this.#cancelExpiry || isPassed) return;

    const end = new AbortController();
    setMaxListeners(0, end.signal);
    const commit = async (_: string, writes: Write[]): Promise<void> => {
      if (end.signal.aborted) throw new LeaseLost(name);
      await store.commit(name, writes, epoch).catch((error) => {
        // Memory may no longer be what is on record. The next lease reads it afresh, and fences a commit still in
        // flight.
        if (error instanceof LeaseLost || error instanceof CommitInDoubt) this.#drop(name, epoch);
        throw error;
      });
    };
    this.#held.set(name, { epoch, end });
    this.#holder.open(name, stored, { epoch, commit, signal: end.signal });
    log.info({ deployment: name, epoch, from: before?.holder }, 'took a lease');
  }

  /**
   * Drops the lease if it is of that epoch or an earlier one. The reason to drop it may be older than a lease taken
   * since.
   */
  #drop(name: string, upTo: number): void {
    const held = this.#held.get(name);
    if (!held || held.epoch > upTo) return;
    this.#held.delete(name);
    held.end.abort();
    this.#env.log.info({ deployment: name, epoch: held.epoch }, 'let go of a lease');
  }

  /**
   * Drops all leases, since this controller may have been evicted. A cloud has no fence, so calls to it must stop too.
   */
  #expire(): void {
    this.#cancelExpiry?.();
    this.#cancelExpiry = undefined;
    for (const [name, { epoch }] of this.#held) this.#drop(name, epoch);
  }

  #scheduleHeartbeat(): void {
    this.#env.clock.after(HEARTBEAT_INTERVAL_MS, async () => {
      if (this.#stopping.signal.aborted) return;
      try {
        await this.#heartbeat();
        if (this.#lastError) this.#env.log.info({}, 'the database answers again');
        this.#lastError = undefined;
      } catch (error) {
        if (!this.#lastError) this.#env.log.error({ err: error }, 'cannot keep its leases');
        this.#lastError = error;
        this.#silences.clear();
      }
      this.#scheduleHeartbeat();
    });
  }

  async #heartbeat(): Promise<void> {
    const { store, clock } = this.#env;
    const { name, host } = this.member;
    const began = clock.now();
    await store.leases.beat({ name, host, session: this.member.session() });
    let membership = await store.leases.membership();
    if (this.#stopping.signal.aborted) return;
    const left = LEASE_MS - Math.max(0, clock.now() - began);
    this.#cancelExpiry?.();
    this.#cancelExpiry = clock.after(Math.max(0, left), () => this.#expire());

    if (await this.#evictSilent(membership.members)) membership = await store.leases.membership();
    this.membership = membership;
    for (const lease of membership.leases) {
      this.#drop(lease.deployment, lease.epoch - 1);
      if (lease.holder !== name) this.#holder.lost(lease.deployment);
    }
    // Not awaited: a large deployment takes a while to load, and the next heartbeat must not wait for that.
    for (const lease of shareOf(membership, name)) if (!this.holds(lease)) this.#takers.enqueue(lease.deployment);
    for (const listener of this.#onMembership) listener(membership);
  }

  async #evictSilent(members: Member[]): Promise<boolean> {
    const before = this.#silences;
    this.#silences = new Map();
    let evicted = false;
    for (const other of members) {
      const { name, beat } = other;
      const seen = before.get(name);
      const reads = seen?.beat === beat ? seen.reads + 1 : 0;
      this.#silences.set(name, { beat, reads });
      if (reads < HEARTBEATS_MISSED || !(await this.#env.store.leases.evict(other))) continue;
      evicted = true;
      this.#env.log.info({ controller: name }, 'evicted a silent controller');
      await this.member.disconnect(name);
    }
    return evicted;
  }
}

/**
 * A controller's own leases, and its share of those whose holder is gone. Each of those goes to whoever has the fewest.
 */
function shareOf({ members, leases }: Membership, self: string): Lease[] {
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
