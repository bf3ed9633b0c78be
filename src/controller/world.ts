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
}
