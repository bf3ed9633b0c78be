// Keeps the store from growing for ever.
import type { Retention } from '../../store/store.ts';
import type { Env } from '../env.ts';

/** The first run is soon, since a laptop's controller may never run for an hour. */
const FIRST_DELAY_MS = 60_000;
const INTERVAL_MS = 3_600_000;

/** A large deploy has a task for each machine and unit, so tasks go long before their operations. */
const RETENTION: Retention = { operations: 1000, withTasks: 100, afterDestroy: 90 * 86_400_000 };

export function keepPruning(env: Env, pruneLeases: () => unknown, signal: AbortSignal, delay = FIRST_DELAY_MS): void {
  env.clock.after(delay, async () => {
    if (signal.aborted) return;
    await prune(env, pruneLeases).catch((error) => env.log.error({ err: error }, 'cannot prune the store'));
    keepPruning(env, pruneLeases, signal, INTERVAL_MS);
  });
}

/** None of this is a record that a reconciler reads, so any controller may prune for all. */
async function prune({ store, clock }: Env, pruneLeases: () => unknown): Promise<void> {
  const now = clock.now();
  await store.pruneOperations(RETENTION, now);
  await store.blobs.prune(now);
  await store.logins.prune(new Set((await store.resources()).map(({ host }) => host)), now);
  await pruneLeases();
  await store.shrink();
}
