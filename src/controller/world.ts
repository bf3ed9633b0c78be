import type { Readable } from 'node:stream';
import type { Location } from '../model/blueprint.ts';
import type { Build } from '../model/build.ts';
import type { OpenProvider } from '../providers/provider.ts';
import type { Store } from '../store/store.ts';

export interface Clock {
  now(): number;
  /** Returns the function that cancels it. */
  after(ms: number, then: () => void): () => void;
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

/** All that the controller touches, handed in so that a test can put a simulation in its place. */
export interface World {
  store: Store;
  clock: Clock;
  /** That many random bytes, in hex. */
  random(bytes: number): string;
  vault: Vault;
  log: Log;
  openProvider: OpenProvider;
  agent: { build: Build; code: Buffer };
  /** Those that the location's machines can be sent, in the order to try them. */
  runtimes(location: Location): Runtime[];
}
