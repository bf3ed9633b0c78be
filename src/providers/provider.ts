import type { Readable, Writable } from 'node:stream';
import type { Location } from '../model/blueprint.ts';
import type { Credentials } from '../model/credentials.ts';
import type { Instance } from '../model/instance.ts';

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
}

/** A create is made, refused or unknown. Unknown is a rejection, and the same request is then made again. */
export type Creation = { outcome: 'made'; instance: Instance } | { outcome: 'refused'; reason: string };

/** A command that runs on a machine. */
export interface Channel {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
}

/** One kind of location. Calls for one machine never overlap. */
export interface Provider {
  /** The same token gives the same machine, however often it is asked for. */
  create(request: MachineRequest, signal: AbortSignal): Promise<Creation>;
  /** Resolves only when nothing with the token is left, whether or not its create was ever answered. */
  release(request: MachineRequest, signal: AbortSignal): Promise<void>;
  /** Runs a command on the machine, with `node` on its PATH. An abort ends it. */
  exec(instance: Instance, argv: string[], signal: AbortSignal): Channel;
}

/** Throws a BilletError for a location that cannot be used. `credentials` gives those lent most recently. */
export type OpenProvider = (location: Location, credentials: () => Credentials) => Provider;
