// Keeps the store from growing for ever.
import type { Retention } from '../../store/store.ts';
import type { Controller } from '../controller.ts';

/** Soon, since a laptop's controller may never run for an hour. */
const FIRST_TIDY = 60_000;
const TIDY_EVERY = 3_600_000;

/** A large deploy has a task for each machine and unit, so tasks go long before their operations. */
const RETENTION: Retention = { operations: 1000, withTasks: 100, afterDestroy: 90 * 86_400_000 };

export function keepTidy(controller: Controller, signal: AbortSignal, delay = FIRST_TIDY): void {
  const { clock, log } = controller.world;
  clock.after(delay, async () => {
    if (signal.aborted) return;
    await tidy(controller).catch((error) => log.error({ err: error }, 'cannot prune the store'));
    keepTidy(controller, signal, TIDY_EVERY);
  });
}

/** None of this is a record that a reconciler reads, so any controller may prune for all. */
async function tidy({ world: { store, clock }, tenancy }: Controller): Promise<void> {
  const now = clock.now();
  await store.pruneOperations(RETENTION, now);
  await store.blobs.prune(now);
  await store.logins.prune(new Set((await store.machines()).map(({ host }) => host)), now);
  await tenancy?.tidy();
  await store.shrink();
}
