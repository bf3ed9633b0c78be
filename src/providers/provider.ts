import type { Readable, Writable } from 'node:stream';
import type { Location } from '../model/blueprint/blueprint.ts';
import type { Credentials } from '../model/machines/credentials.ts';
import type { HostAvailability } from '../model/machines/hosts.ts';
import type { Instance } from '../model/machines/instance.ts';
import type { Value } from '../model/value.ts';

/** What a provider must still know after a crash, such as the exact request that it is about to send. */
interface Notes {
  /** The cloud's id for the machine, once it has told one. */
  instance?: string;
  [name: string]: Value | undefined;
}

/** One try at getting a machine from a cloud. It is on record before anything is made. */
export interface Attempt {
  account: string;
  /** The token of what the deployment's machines share, such as a key pair. It is never used again once released. */
  fleet: string;
  readonly notes: Notes;
  /** Adds to the notes, and resolves once they are on disk. Only a create or a release may call it. */
  keep(notes: Notes): Promise<void>;
}

export interface MachineRequest {
  /** Random, and on record before any call that carries it. */
  token: string;
  /** The store's id. */
  store: string;
  deployment: string;
  machine: string;
  constraints: string;
  zone?: string;
  /** In a location that lists its hosts, the one that the plan allotted. */
  host?: string;
  takeOver?: boolean;
  /** For a container: the machine to make it in. */
  parent?: Instance;
  /** For a release: what its create gave, if that was ever answered. */
  instance?: Instance;
  /** For a host in a cloud. Without it, nothing has been asked for. */
  attempt?: Attempt;
}

/** A name for the machine that people can read, and that a provider can work out again from the request alone. */
export function machineName({ deployment, machine, token }: MachineRequest): string {
  return `${deployment}-${machine.replaceAll('/', '-')}-${token.slice(0, 8)}`;
}

/**
 * A create is made, refused or unknown. Unknown is a rejection, and the same request is then made again. A cloud that
 * cannot safely replay it answers `spent`. After `spent` or a cloud's refusal, the token is released and replaced.
 */
export type Creation = { outcome: 'made'; instance: Instance } | { outcome: 'refused' | 'spent'; reason: string };

/** A host, and the deployment's other hosts. With no peers, all that earlier requests set up is removed. */
export interface NetworkRequest extends Pick<MachineRequest, 'store' | 'deployment' | 'machine'> {
  instance: Instance;
  peers: { machine: string; address: string }[];
}

/** A command that runs on a machine. */
export interface Channel {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
}

export interface Inventory {
  /** A token may be cut short, but to no fewer than eight digits. */
  machines: { token: string; instance: string }[];
  /** What was made on the side, such as volumes and groups, each with its machine's token or its fleet's. */
  sideObjects?: { token: string; instance: string }[];
  /** Where it could not look: the name of a listed host or the id of an instance, and why. */
  unseen: { place: string; reason: string }[];
}

export interface SurveyRequest extends Pick<MachineRequest, 'store' | 'deployment' | 'takeOver'> {
  /** The hosts to leave out. */
  except: string[];
}

/** What only a cloud has. These calls are about hosts, never containers. */
export interface CloudCalls {
  /** Whose machines the credentials see. The provider acts on that account for as long as it is open. */
  account(signal: AbortSignal): Promise<string>;
  /** Why a machine that was made does not answer, if the cloud knows. */
  fate(
    request: MachineRequest,
    instance: Instance,
    signal: AbortSignal,
  ): Promise<{ gone: boolean; reason: string } | undefined>;
  /** Lets anybody reach these TCP ports on the machine, and no others. */
  expose(request: MachineRequest, ports: number[], signal: AbortSignal): Promise<void>;
  /** Lets SSH in to the fleet's machines from the location's `ssh-from`, and from no other range. */
  admit(request: MachineRequest, signal: AbortSignal): Promise<void>;
  /** After the release of a fleet's last machine: deletes what they shared. */
  releaseFleet(request: MachineRequest, signal: AbortSignal): Promise<void>;
}

/** One kind of location. Calls for one machine never overlap. */
export interface Provider {
  cloud?: CloudCalls;
  /** Before a plan is made: throws if no machine could be had just now. */
  check?(): void;
  /** The same token never gives a second machine, however often it is asked for. */
  create(request: MachineRequest, signal: AbortSignal): Promise<Creation>;
  /** Resolves only when nothing with the token is left, whether or not its create was ever answered. */
  release(request: MachineRequest, signal: AbortSignal): Promise<void>;
  /** Whether a release ends all that runs on the machine, as deleting a container does, so that it needs no agent. */
  isDisposable?(request: MachineRequest): boolean;
  /**
   * Runs a command with the agent's privileges: root where that can be had. Its standard output is the command's
   * alone. An abort closes its streams. When the machine cannot be reached, `stdout` fails with the reason.
   */
  exec(instance: Instance, argv: string[], signal: AbortSignal): Channel;
  /** The command line with which a user on the controller's host runs `argv` there, with the same privileges. */
  shell(instance: Instance, argv: string[], terminal: boolean): string[];
  /** All that carries the store's id. `hosts` are those on record, in which there may be containers. */
  list(store: string, hosts: Instance[], signal: AbortSignal): Promise<Inventory>;
  /** In a location that lists its hosts: what each of them has and who uses it, by name. Changes nothing on them. */
  survey?(request: SurveyRequest, signal: AbortSignal): Promise<Record<string, HostAvailability>>;
  /** Lets a host and its containers reach the containers on its peers, also after a reboot. */
  network?(request: NetworkRequest, signal: AbortSignal): Promise<void>;
}

/** Throws a BilletError for a location that cannot be used. `credentials` gives those lent most recently. */
export type OpenProvider = (location: Location, credentials: () => Credentials) => Provider;
