import type { Credentials } from '../../model/machines/credentials.ts';
import type { View } from '../../store/state/transaction.ts';
import type { Env } from '../env.ts';
import type { LiveState } from './live-state.ts';

/** What the parts that do I/O for one deployment are given. */
export interface Context {
  readonly env: Env;
  readonly state: LiveState;
  /** Aborts when this controller stops, or loses the deployment's lease. */
  readonly signal: AbortSignal;
  /** Agents refuse a caller with a lower epoch than the last. It is the lease's, or else the store's. */
  readonly epoch: number;
  /** The variables that commands have forwarded for the deployment's location. They are held in memory only. */
  readonly credentials: { get(): Credentials; set(credentials: Credentials): void };
  /** The records of this controller's other deployments. */
  others(): View[];
}
