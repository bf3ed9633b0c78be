// The `ssh` location: a pool of hosts that somebody else has set up. A machine is a claim on one of them.
import { isIPv4 } from 'node:net';
import { hostname } from 'node:os';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
import { parseConstraints } from '../../model/machines/constraints.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import { type HostAvailability, type ListedHost, listedHosts, shortfall } from '../../model/machines/hosts.ts';
import type { Instance } from '../../model/machines/instance.ts';
import { baseEnvironment } from '../../system/processes/environment.ts';
import { withContainers } from '../common/containers/containers.ts';
import type { Connections } from '../common/ssh/connections.ts';
import { type Claim, commandLine, type HostFacts, placeOn, SshHost, shellLine } from '../common/ssh/host.ts';
import { Unreachable } from '../common/ssh/openssh.ts';
import type { ProviderContext } from '../location-type.ts';
import {
  type Channel,
  type Creation,
  type HostPool,
  type Inventory,
  type MachineRequest,
  type Machines,
  machineName,
  type ProbeRequest,
  type Provider,
} from '../provider.ts';

const SHARING = 'work through that controller instead (see "Sharing a controller" in docs/controller.md)';

export function openSsh(location: Location, { connections, credentials }: ProviderContext): Provider {
  const machines = new SshMachines(location, connections, credentials);
  return withContainers({ machines, hostPool: machines }, location['container-image']);
}

class SshMachines implements Machines, HostPool {
  readonly #hosts: ListedHost[];
  readonly #shared: boolean;
  readonly #connections: Connections;
  readonly #credentials: () => Credentials;

  constructor(location: Location, connections: Connections, credentials: () => Credentials) {
    this.#hosts = listedHosts(location) ?? [];
    this.#shared = location.shared === true;
    this.#connections = connections;
    this.#credentials = credentials;
    if (this.#hosts.length === 0)
      throw new BilletError('invalid', 'cannot use the ssh location: it lists no hosts; write ssh:USER@HOST,HOST');
  }

  async probeHosts(request: ProbeRequest, signal: AbortSignal): Promise<Record<string, HostAvailability>> {
    const asked = this.#hosts.filter(({ name }) => !request.except.includes(name));
    const offers = asked.map(async (listed): Promise<[string, HostAvailability]> => {
      try {
        const host = this.#host(listed, signal);
        const { hardware, claims } = await host.inspect();
        const foreign = claims.filter(({ store }) => store !== request.store);
        const [evicted] = foreign;
        const containers = evicted && request.takeOver ? await host.containersOf(evicted.store) : [];
        const running =
          containers.length > 0
            ? `. Its containers keep running: ${containers.join(', ')}; "lxc delete --force NAME" there removes one`
            : '';
        const caution =
          evicted &&
          `is taken over from ${describe(evicted)}, whose services there are stopped; their files stay in ${evicted.directory}${running}`;
        const evicts = evicted && {
          deployment: evicted.deployment,
          protectedUnits: foreign.flatMap(({ protectedUnits }) => protectedUnits),
        };
        return [listed.name, { hardware, obstacle: this.#obstacle(claims, request), caution, evicts }];
      } catch (error) {
        const obstacle =
          error instanceof Unreachable ? `cannot be reached: ${error.why}` : `cannot be used: ${messageOf(error)}`;
        return [listed.name, { obstacle, faulty: true }];
      }
    });
    return Object.fromEntries(await Promise.all(offers));
  }

  async create(request: MachineRequest, signal: AbortSignal): Promise<Creation<Instance>> {
    const listed = this.#listed(request.host);
    const host = this.#host(listed, signal);
    const id = machineName(request);
    try {
      const { sudo, base, address } = await this.#take(host, listed, request);
      const instance: Instance = {
        id,
        address: listed.privateAddress ?? address,
        sharesHost: this.#shared,
        ...placeOn(base, id),
        claim: `${base}/machines/${id}/claim`,
        details: { host: listed.name, sudo },
      };
      return { outcome: 'created', resource: instance };
    } catch (error) {
      if (error instanceof Unreachable) throw error;
      // If this fails, the machine's own release takes the claim away.
      await host.release(id).catch(() => {});
      return { outcome: 'rejected', reason: `cannot use ${listed.name}: ${messageOf(error)}` };
    }
  }

  async release(request: MachineRequest, signal: AbortSignal): Promise<void> {
    const listed = this.#listed(request.host);
    await this.#host(listed, signal)
      .release(machineName(request))
      .catch((error) => {
        if (error instanceof Unreachable) throw error;
        throw new BilletError('failed', `cannot release ${listed.name}: ${messageOf(error)}`);
      });
  }

  exec({ details }: Instance, argv: string[], signal: AbortSignal): Channel {
    const line = commandLine(argv, details?.sudo === true);
    return this.#connections.run(this.#listed(details?.host), line, this.#credentials().SSH_AUTH_SOCK, signal);
  }

  shell({ details }: Instance, argv: string[], terminal: boolean): string[] {
    return shellLine(this.#listed(details?.host), argv, details?.sudo === true, terminal);
  }

  async list(store: string, _hosts: Instance[], signal: AbortSignal): Promise<Inventory> {
    const inventory: Inventory = { resources: [], unreachable: [] };
    const lookAt = async (listed: ListedHost): Promise<void> => {
      try {
        for (const claim of (await this.#host(listed, signal).inspect()).claims)
          if (claim.store === store)
            inventory.resources.push({ token: claim.token, id: `${listed.name}:${claim.directory}` });
      } catch (error) {
        inventory.unreachable.push({ place: listed.name, reason: messageOf(error) });
      }
    };
    await Promise.all(this.#hosts.map(lookAt));
    return inventory;
  }

  /** Claims the host, and checks it again. The plan has checked the same, but the host may have changed since. */
  async #take(host: SshHost, { privateAddress = '' }: ListedHost, request: MachineRequest): Promise<HostFacts> {
    const { store, token, deployment } = request;
    const controller = `${baseEnvironment().USER}@${hostname()}`;
    const claim: Claim = { format: 1, store, token, deployment, shared: this.#shared, controller };
    const facts = await host.claim(machineName(request), claim, isIPv4(privateAddress) ? privateAddress : '');
    const others = facts.claims.filter((other) => other.token !== token);
    const lack = shortfall(facts.hardware, parseConstraints(request.constraints));
    const obstacle = lack ? `has ${lack}` : this.#obstacle(others, request);
    if (obstacle) throw new BilletError('conflict', `it ${obstacle}`);
    const evicted = others.filter((other) => other.store !== store).map(({ directory }) => directory);
    if (evicted.length > 0) await host.evict(evicted, `its host was taken over by ${describe(claim)}`);
    return facts;
  }

  #obstacle(claims: Claim[], { store, deployment, takeOver }: Omit<ProbeRequest, 'except'>): string | undefined {
    for (const claim of claims) {
      if (claim.store !== store) {
        if (!takeOver) return `belongs to ${describe(claim)}; ${SHARING}, or stop its services there with --take-over`;
      } else if (claim.deployment === deployment) {
        return `holds another machine of "${deployment}"; list each host once, and see "billet audit"`;
      } else if (!claim.shared || !this.#shared) {
        return `is in use by "${claim.deployment}"; to share it, both locations must say "shared: true"`;
      }
    }
    return undefined;
  }

  #listed(name: unknown): ListedHost {
    const listed = this.#hosts.find((host) => host.name === name);
    if (!listed) throw new BilletError('not-found', `the location no longer lists the host ${name}; put it back`);
    return listed;
  }

  #host(listed: ListedHost, signal: AbortSignal): SshHost {
    const agent = this.#credentials().SSH_AUTH_SOCK;
    return new SshHost((line) => this.#connections.run(listed, line, agent, signal, { batch: true }));
  }
}

function describe({ deployment, controller }: Claim): string {
  return `the deployment "${deployment}" of another controller (${controller})`;
}
