// What the controller asks of an opened location. Only `machines` is required; the rest are optional capabilities.
import type { Duplex, Readable, Writable } from 'node:stream';
import type { Location } from '../model/blueprint/blueprint.ts';
import type { Credentials } from '../model/machines/credentials.ts';
import type { HostAvailability } from '../model/machines/hosts.ts';
import type { Instance } from '../model/machines/instance.ts';
import type { Value } from '../model/value.ts';

/** What a provider must still know after a crash, such as the exact request that it is about to send. */
export interface Checkpoint {
  /** The cloud's id for the resource, once the cloud has given one. */
  instance?: string;
  [name: string]: Value | undefined;
}

/** The stored record of a create request to a cloud. The controller commits it before anything is created. */
export interface CreateRecord {
  /** The account in which the resource is created. */
  account: string;
  /** The token of the deployment's shared resources, such as its key pair. It is never reused after their release. */
  sharedToken: string;
  readonly checkpoint: Checkpoint;
  /** Merges the fields into the checkpoint, and resolves once they are on disk. Only `create` and `release` call it. */
  saveCheckpoint(fields: Checkpoint): Promise<void>;
}

/** Whose resource a request is for. */
export interface RequestIdentity {
  /** The idempotency token. It is random, and on disk before any call that carries it. */
  token: string;
  /** The store's id. */
  store: string;
  deployment: string;
  /** Present for a resource in a cloud, from before its first `create`. Without it, nothing has been requested. */
  record?: CreateRecord;
}

/** A request to create or release one resource. `resource` is what an earlier `create` answered, if any did. */
export type Request<Spec, Made = unknown> = RequestIdentity & Spec & { resource?: Made };

/**
 * The answer to a `create`. When the outcome is unknown, `create` throws, and the controller repeats the same request.
 * A cloud that cannot safely repeat it answers `token-expired`. After that, or after a cloud's rejection, the
 * controller releases the token and takes a new one.
 */
export type Creation<Made> =
  { outcome: 'created'; resource: Made } | { outcome: 'rejected' | 'token-expired'; reason: string };

export interface InventoryEntry {
  /** The token may be truncated, but to no fewer than eight digits. */
  token: string;
  id: string;
}

export interface Inventory {
  resources: InventoryEntry[];
  /**
   * What was created along with the resources, such as security groups. Each has a resource's token or a shared one.
   */
  auxiliary?: InventoryEntry[];
  /** The listed hosts (by name) and the resources (by id) that could not be inspected, and why. */
  unreachable: { place: string; reason: string }[];
}

/** Creates and releases one kind of resource that must not leak. Calls for one token never overlap. */
export interface Provisioner<Spec, Made> {
  /** One token never yields a second resource, however often the request is repeated. */
  create(request: Request<Spec, Made>, signal: AbortSignal): Promise<Creation<Made>>;
  /** Resolves only when nothing with the token is left, whether or not its `create` was ever answered. */
  release(request: Request<Spec, Made>, signal: AbortSignal): Promise<void>;
  /**
   * Lists all that carries the store's id. `recorded` are those on record: for machines, the hosts to search for
   * containers.
   */
  list(store: string, recorded: Made[], signal: AbortSignal): Promise<Inventory>;
}

export interface MachineSpec {
  machine: string;
  constraints: string;
  zone?: string;
  /** In a location that lists its hosts, the host that the plan allocated. */
  host?: string;
  takeOver?: boolean;
  /** For a container: the machine to create it in. */
  parent?: Instance;
}

export type MachineRequest = Request<MachineSpec, Instance>;

/** A readable name for the machine, which a provider can derive again from the request alone. */
export function machineName({ deployment, machine, token }: MachineRequest): string {
  return `${deployment}-${machine.replaceAll('/', '-')}-${token.slice(0, 8)}`;
}

/** The streams of a command that runs on a machine. */
export interface Channel {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
}

/** Why a machine that was created does not run. */
export interface InstanceStatus {
  /** True if it has been deleted, false if it may start again. */
  terminated: boolean;
  reason: string;
}

export interface Machines extends Provisioner<MachineSpec, Instance> {
  /**
   * Runs a command with the agent's privileges: root where possible. Standard output carries nothing but the
   * command's own. An abort closes the streams. When the machine cannot be reached, `stdout` fails with the reason.
   */
  exec(instance: Instance, argv: string[], signal: AbortSignal): Channel;
  /**
   * The command line with which a user on the controller's host runs `argv` on the machine, with the same privileges.
   */
  shell(instance: Instance, argv: string[], terminal: boolean): string[];
  /**
   * Connects to the agent's socket, and first starts the agent from `program` if none runs. Only a machine on the
   * controller's own host can offer this. Any other is reached through a relay, which `exec` runs. An abort disconnects.
   */
  reachAgent?(instance: Instance, program: string, signal: AbortSignal): Promise<Duplex>;
  /** Whether a release ends all that runs on the machine, as deleting a container does, and so needs no agent. */
  isDisposable?(request: MachineRequest): boolean;
  /** Asks the cloud why a host does not answer. Resolves to nothing if the cloud knows no reason. */
  instanceStatus?(
    request: MachineRequest,
    instance: Instance,
    signal: AbortSignal,
  ): Promise<InstanceStatus | undefined>;
}

/** A location whose hosts belong to an account. Requests for its hosts, but not for containers, carry a `record`. */
export interface CloudAccount {
  /** Names the account that the credentials are for. The provider acts on that account for as long as it is open. */
  account(signal: AbortSignal): Promise<string>;
  /** Deletes what carries the shared token. It is called after the last resource with that token has been released. */
  releaseSharedResources?(request: RequestIdentity, signal: AbortSignal): Promise<void>;
}

/** The firewall in front of a cloud's hosts. */
export interface Firewall {
  /** Opens these TCP ports of the machine to everyone, and closes the others. */
  exposePorts(request: MachineRequest, ports: number[], signal: AbortSignal): Promise<void>;
  /** Allows SSH to the machines with the request's shared token from the location's `ssh-from`, and no other range. */
  allowSsh(request: MachineRequest, signal: AbortSignal): Promise<void>;
}

export interface ProbeRequest {
  store: string;
  deployment: string;
  takeOver?: boolean;
  /** The names of the hosts to skip. */
  except: string[];
}

/** A location that lists its hosts. */
export interface HostPool {
  /** Reports each host's hardware and who uses it, by the host's name. It changes nothing on the hosts. */
  probeHosts(request: ProbeRequest, signal: AbortSignal): Promise<Record<string, HostAvailability>>;
}

/** A host, and the deployment's other hosts. */
export interface NetworkRequest {
  store: string;
  deployment: string;
  machine: string;
  instance: Instance;
  peers: { machine: string; address: string }[];
}

/** The network between the containers of different hosts. */
export interface Network {
  /** Lets a host and its containers reach the containers on its peers, also after a reboot. No peers undoes that. */
  setPeers(request: NetworkRequest, signal: AbortSignal): Promise<void>;
}

/** An opened location. */
export interface Provider {
  machines: Machines;
  cloud?: CloudAccount;
  firewall?: Firewall;
  hostPool?: HostPool;
  network?: Network;
  /** Called before a plan is made. Throws if no machine could be created just now. */
  check?(): void;
}

/**
 * Rejects with a BilletError for a location that cannot be used. `credentials` gives the latest that were forwarded.
 */
export type OpenProvider = (location: Location, credentials: () => Credentials) => Promise<Provider>;
