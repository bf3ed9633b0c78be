// A provider for the simulated cloud, which keeps the contract in providers/provider.ts over a faulty network.
import { BilletError } from '../../src/model/errors.ts';
import type { Instance } from '../../src/model/machines/instance.ts';
import type { Creation, MachineRequest, Machines, Provider } from '../../src/providers/provider.ts';
import type { Cloud, Server } from './cloud.ts';
import type { Process } from './process.ts';
import type { Simulation } from './simulation.ts';
import { connect } from './wire.ts';

const TIMEOUT = 2000;
const PAUSE = 500;
const TRIES = 3;

const unavailable = (why: string): BilletError => new BilletError('unavailable', why);

export class SimulatedProvider implements Provider, Machines {
  readonly #simulation: Simulation;
  readonly #process: Process;
  readonly #cloud: Cloud;

  readonly machines = this;
  readonly cloud = {
    account: (signal) => this.#call('account', signal, () => 'the account'),
    releaseSharedResources: ({ record }, signal) =>
      this.#call('release fleet', signal, () => this.#cloud.deleteFleet(record.sharedToken)),
  };
  readonly firewall = {
    exposePorts: (_request, _ports, signal) => this.#call('expose', signal, () => {}),
    allowSsh: (_request, signal) => this.#call('allow ssh', signal, () => {}),
  };

  constructor(simulation: Simulation, process: Process) {
    this.#simulation = simulation;
    this.#process = process;
    this.#cloud = simulation.cloud;
  }

  async create(request: MachineRequest, signal: AbortSignal): Promise<Creation<Instance>> {
    const { parent, record, token } = request;
    if (parent) {
      const make = (host: Server) => this.#carrying(token, this.#cloud.running())[0] ?? this.#cloud.add(request, host);
      return made(await this.#onHost(parent, signal, make));
    }
    try {
      const id = record.checkpoint.instance ?? (await this.#launch(request, signal));
      if (!id) return { outcome: 'token-expired', reason: 'the cloud did not answer' };
      if (!record.checkpoint.instance) await record.saveCheckpoint({ instance: id });
      for (;;) {
        const server = await this.#look(id, signal);
        if (server?.ended) throw new BilletError('failed', `${id} did not start`);
        if (server && server.upAt <= this.#simulation.scheduler.now) return made(server);
        await this.#pause();
      }
    } catch (error) {
      if (error.code === 'failed') return { outcome: 'rejected', reason: error.message };
      throw error;
    }
  }

  async release(request: MachineRequest, signal: AbortSignal): Promise<void> {
    const { parent, record, token } = request;
    const cloud = this.#cloud;
    if (parent) {
      if ((await this.#look(parent.id, signal))?.ended) return;
      return this.#onHost(parent, signal, () => {
        for (const container of this.#carrying(token, cloud.servers)) cloud.delete(container);
      });
    }
    if (!record) return;
    const seen = await this.#call('list', signal, () => this.#carrying(token, cloud.listed()).map(({ id }) => id));
    // Where a token can be replayed, that is how to learn what an unanswered request has made.
    const mayReplay = cloud.replays && record.checkpoint.sent && !record.checkpoint.instance && seen.length === 0;
    const replayed =
      mayReplay && (await this.#call('launch', signal, () => cloud.launch(request)).catch(unlessRefused));
    for (const id of new Set([...seen, record.checkpoint.instance, replayed].filter(Boolean))) {
      while (!(await this.#look(id, signal))) await this.#pause();
      await this.#call('delete', signal, () => cloud.delete(cloud.find(id)));
    }
  }

  async instanceStatus(_request: MachineRequest, { id }: Instance, signal: AbortSignal) {
    return (await this.#look(id, signal))?.ended ? { terminated: true, reason: `${id} has been deleted` } : undefined;
  }

  isDisposable(): boolean {
    return true;
  }

  exec({ id }: Instance, _argv: string[], signal: AbortSignal) {
    return connect(this.#simulation, this.#process, this.#cloud.find(id), signal);
  }

  list(store: string, _hosts: Instance[], signal: AbortSignal) {
    return this.#call('list', signal, () => {
      const own = this.#cloud.listed().filter((server) => server.store === store && !server.ended);
      return { resources: own.map(({ token, id }) => ({ token, id })), unreachable: [] };
    });
  }

  async #launch(request: MachineRequest, signal: AbortSignal): Promise<string | undefined> {
    const { record, token } = request;
    const cloud = this.#cloud;
    if (record.checkpoint.sent && !cloud.replays)
      return this.#call('list', signal, () => this.#carrying(token, cloud.listed())[0]?.id);
    await this.#call('make fleet', signal, () => cloud.fleets.add(record.sharedToken));
    await record.saveCheckpoint({ sent: true });
    return this.#call('launch', signal, () => cloud.launch(request));
  }

  #carrying(token: string, servers: Server[]): Server[] {
    return servers.filter((server) => server.token === token);
  }

  #look(id: string, signal: AbortSignal): Promise<Server | undefined> {
    return this.#call('look', signal, () => {
      const server = this.#cloud.listed().find((one) => one.id === id);
      return server && { ...server };
    });
  }

  #pause(): Promise<void> {
    return this.#simulation.scheduler.sleep(PAUSE, this.#process);
  }

  /** A command on a host, which ends with its connection and so is never late. */
  async #onHost<T>({ id }: Instance, signal: AbortSignal, command: (host: Server) => T): Promise<T> {
    const { scheduler, random } = this.#simulation;
    const host = this.#cloud.find(id);
    await this.#process.atRisk(`before a command on ${id}`);
    signal.throwIfAborted();
    const isReachable = this.#cloud.isReachable(host);
    const result = isReachable && command(host);
    await this.#process.atRisk(`after a command on ${id}`);
    await scheduler.sleep(isReachable ? random.between(1, 200) : TIMEOUT, this.#process);
    if (!isReachable || this.#simulation.strikes('lostReply')) throw unavailable(`cannot reach ${id}`);
    return result as T;
  }

  /** Only a request that was throttled is sent again, since only that surely had no effect. */
  async #call<T>(name: string, signal: AbortSignal, effect: () => T): Promise<T> {
    for (let tries = 1; this.#simulation.strikes('throttle'); tries++) {
      if (tries === TRIES) throw unavailable('too many requests');
      await this.#pause();
    }
    await this.#process.atRisk(`before ${name}`);
    signal.throwIfAborted();
    const answer = this.#send(name, signal, effect);
    void this.#process.atRisk(`during ${name}`);
    return answer;
  }

  /** Once it is sent, a request arrives whatever becomes of its sender. */
  #send<T>(name: string, signal: AbortSignal, effect: () => T): Promise<T> {
    const simulation = this.#simulation;
    const { scheduler, random, cloud } = simulation;
    // Launches are few, and it is they that leak machines.
    const weight = name === 'launch' ? 4 : 1;
    return new Promise((resolve, reject) => {
      const end = (settle: () => void): void => {
        cancelTimeout();
        signal.removeEventListener('abort', onAbort);
        settle();
      };
      const giveUp = (): void => end(() => reject(unavailable(`no answer to ${name}`)));
      const onAbort = (): void => end(() => reject(signal.reason));
      const cancelTimeout = scheduler.after(TIMEOUT, giveUp, this.#process);
      signal.addEventListener('abort', onAbort);
      if (simulation.strikes('lostRequest')) return;
      cloud.pending++;
      scheduler.after(
        simulation.strikes('lateRequest', weight) ? random.between(500, 15_000) : random.between(1, 50),
        () => {
          cloud.pending--;
          let reply: () => void;
          try {
            const result = effect();
            reply = () => resolve(result);
          } catch (error) {
            reply = () => reject(error);
          }
          const delay = simulation.strikes('lateReply') ? random.between(500, 3000) : random.between(1, 50);
          if (!simulation.strikes('lostReply', weight)) scheduler.after(delay, () => end(reply), this.#process);
        },
      );
    });
  }
}

function made({ id }: Server): Creation<Instance> {
  return {
    outcome: 'created',
    resource: { id, address: id, sharesHost: false, agentDir: '/agent', unitsDir: '/units' },
  };
}

function unlessRefused(error: BilletError): undefined {
  if (error.code !== 'failed') throw error;
}
