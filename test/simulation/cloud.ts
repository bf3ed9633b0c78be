// The cloud as it really is. billet sees it only through provider.ts.
import { BilletError } from '../../src/model/errors.ts';
import type { MachineRequest } from '../../src/providers/provider.ts';
import { Agent } from './agent.ts';
import type { Simulation } from './simulation.ts';

export const BUILD = { id: 'simulated', version: '0', builtAt: 0 };

export interface Server {
  id: string;
  token: string;
  store: string;
  machine: string;
  /** For a container. */
  host?: Server;
  /** Until then it is in no listing, and its id is not found. */
  listedAt: number;
  upAt: number;
  ended: boolean;
  /** Until then nothing gets through to it. */
  cutOffUntil: number;
  agent: Agent;
  onEnd: (() => void)[];
}

export class Cloud {
  /** Whether a token that is sent again gives the first machine, as EC2's does, or another, as OpenStack's. */
  readonly replays: boolean;
  readonly servers: Server[] = [];
  /** By token: what the machines of a fleet share. */
  readonly fleets = new Set<string>();
  /** Requests that are still on their way. */
  pending = 0;
  readonly #simulation: Simulation;

  constructor(simulation: Simulation, replays: boolean) {
    this.#simulation = simulation;
    this.replays = replays;
  }

  running(): Server[] {
    return this.servers.filter(({ ended }) => !ended);
  }

  listed(): Server[] {
    return this.servers.filter(({ listedAt }) => listedAt <= this.#simulation.scheduler.now);
  }

  find(id: string): Server | undefined {
    return this.servers.find((server) => server.id === id);
  }

  launch(request: MachineRequest): string {
    const earlier = this.replays && this.servers.find(({ token }) => token === request.token);
    if (earlier) return earlier.id;
    if (this.#simulation.strikes('refusal')) throw new BilletError('failed', 'there is no capacity');
    return this.add(request).id;
  }

  add({ token, store, machine }: Pick<MachineRequest, 'token' | 'store' | 'machine'>, host?: Server): Server {
    const simulation = this.#simulation;
    const { scheduler, random } = simulation;
    const server = {
      ...{ id: `i-${this.servers.length}`, token, store, machine, host, ended: false, cutOffUntil: 0, onEnd: [] },
      listedAt: scheduler.now + (!host && simulation.strikes('lag') ? random.between(1, 4000) : 0),
      upAt: scheduler.now + random.between(0, 1000),
      agent: new Agent({
        build: BUILD.id,
        after: (ms, then) => scheduler.after(ms, then),
        effort: () => random.between(1, 400),
        onRemove: (id, name) => simulation.invariants.beforeRemoval(id, name),
        onInterrupt: (name) => simulation.invariants.data.beforeInterruption(name),
        onReady: (unit, revision, isRestart) => simulation.invariants.rollouts.cameUp(unit, revision, isRestart),
        onDeath: (unit) => simulation.invariants.rollouts.wentDown(unit),
        onMigrate: (name, revision) => simulation.invariants.data.migrationBegins(name, revision),
      }),
    };
    this.servers.push(server);
    scheduler.note(() => `cloud: made ${server.id} for machine ${machine}, token ${token.slice(0, 8)}`);
    simulation.invariants.changed();
    return server;
  }

  /** At billet's request. */
  delete(server: Server): void {
    if (server.ended) return;
    this.#simulation.invariants.beforeDeletion(server);
    this.end(server);
  }

  end(server: Server): void {
    this.#simulation.scheduler.note(() => `cloud: ended ${server.id}`);
    server.ended = true;
    for (const end of server.onEnd) end();
    for (const container of this.running()) if (container.host === server) this.end(container);
  }

  deleteFleet(fleet: string): void {
    this.#simulation.invariants.beforeFleetDeletion(fleet);
    this.fleets.delete(fleet);
  }

  /** When a message sent now can get through, unless it is gone. */
  reachableAt(server: Server): number {
    return Math.max(server.cutOffUntil, server.host?.cutOffUntil ?? 0, this.#simulation.scheduler.now);
  }

  isReachable(server: Server): boolean {
    return !server.ended && this.reachableAt(server) === this.#simulation.scheduler.now;
  }
}
