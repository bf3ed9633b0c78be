// All that the controller touches outside itself. It is handed in, so that the simulation can take its place.
import type { Readable } from 'node:stream';
import type { Build } from '../model/api/build.ts';
import type { Location } from '../model/blueprint/blueprint.ts';
import type { OpenProvider } from '../providers/provider.ts';
import type { Store } from '../store/store.ts';
import type { DecisionEnv } from './views/state.ts';

export interface Clock {
  now(): number;
  /** Returns the function that cancels the timer. */
  after(ms: number, then: () => void): () => void;
}

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

export interface Log {
  info(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** A Node to send to a machine that has none. */
export interface Runtime {
  /** The same name means the same content. */
  name: string;
  /** For messages. */
  description: string;
  archive: boolean;
  /** What a machine must have, as far as that is known: what `uname -m` says, and the path of the dynamic loader. */
  needs: { processor?: string; loader?: string };
  open(): Promise<{ size: number; content: Readable }>;
}

/** This controller, as a member of those that share a store. */
export interface ClusterMember {
  /** The same at every start, and different from every other home's. */
  name: string;
  host: string;
  /** Changes whenever the controller may have missed a message. Throws while it can receive none. */
  session(): string;
  /** Ends the connections that an evicted controller has left open at the database, and with them its locks. */
  disconnect(name: string): Promise<void>;
}

export interface Env extends DecisionEnv {
  store: Store;
  /** None for a store's only controller, which needs no leases. */
  member?: ClusterMember;
  clock: Clock;
  log: Log;
  openProvider: OpenProvider;
  agent: { build: Build; code: Buffer };
  /** The runtimes that the location's machines can be sent, in the order to try them. */
  runtimes(location: Location): Runtime[];
}
