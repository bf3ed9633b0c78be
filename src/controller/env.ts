import type { Readable } from 'node:stream';
import type { Build } from '../model/api/build.ts';
import type { Location } from '../model/blueprint/blueprint.ts';
import type { OpenProvider } from '../providers/provider.ts';
import type { LocationRegistry } from '../providers/traits.ts';
import type { Store } from '../store/store.ts';

export interface Clock {
  now(): number;
  /** Returns the function that cancels it. */
  after(ms: number, then: () => void): () => void;
}

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

export interface Vault {
  seal(text: string): string;
  open(sealed: string): string;
  /** A keyed hash, so that a stored digest of text with a secret in it does not help to guess the secret. */
  digest(text: string): string;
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

/** A controller's place among those that share a store. */
export interface Seat {
  /** The same at every start, and no other home's. */
  name: string;
  host: string;
  /** Changes whenever it may have missed a message. Throws while it can hear none. */
  session(): string;
  /** Ends what an evicted controller has left open at the database, and with that its locks. */
  disconnect(name: string): Promise<void>;
}

/** All that the controller touches, handed in so that a test can put a simulation in its place. */
export interface World {
  store: Store;
  /** With none it is the store's only controller, and needs no leases. */
  seat?: Seat;
  /** For one deployment: the epoch of its lease, which agents are told in place of the store's. */
  epoch?: number;
  clock: Clock;
  /** That many random bytes, in hex. */
  random(bytes: number): string;
  vault: Vault;
  log: Log;
  locationTypes: LocationRegistry;
  openProvider: OpenProvider;
  agent: { build: Build; code: Buffer };
  /** Those that the location's machines can be sent, in the order to try them. */
  runtimes(location: Location): Runtime[];
}
