// Sweeps the tokens of resources that were abandoned, or whose requests may arrive late. What carries one is released.
import { messageOf } from '../../model/errors.ts';
import type { TombstoneRecord } from '../../store/records.ts';
import type { TableIndex } from '../../store/state/indexes.ts';
import type { Context } from '../engine/context.ts';
import type { Reconciler } from '../engine/reconciler.ts';
import { openProviderFor } from '../location/provider.ts';
import { isOutcomeUnknown, isSharedTokenInUse } from '../views/resources.ts';
import type { State } from '../views/state.ts';
import { requestFor } from './request.ts';
import { RESOURCE_KINDS, type ResourceKind } from './resource-kinds.ts';

const SHORTEST_INTERVAL_MS = 1000;
const LONGEST_INTERVAL_MS = 60_000;
/** How long a released token is still swept, and the longest time between two such sweeps. */
const WATCH_MS = 86_400_000;
const LONGEST_WATCH_INTERVAL_MS = 900_000;

const UNRELEASED_INSIDE: TableIndex<'tombstones'> = {
  table: 'tombstones',
  keyOf: ({ released, parent }) => (released ? undefined : parent?.id),
};

/** A host is released after its containers, which could not be reached afterwards. */
export function nextSweep(state: State, token: string): { kind: 'sweep' } | undefined {
  const tombstone = state.get('tombstones', token);
  if (!tombstone) return undefined;
  const { instance } = tombstone.resource;
  return instance && state.count(UNRELEASED_INSIDE, instance.id) > 0 ? undefined : { kind: 'sweep' };
}

export function tombstoneReconciler(context: Context, kinds = RESOURCE_KINDS): Reconciler<{ kind: 'sweep' }> {
  return {
    name: 'tombstone',
    records: 'tombstones',
    next: nextSweep,
    async run(_, token) {
      const tombstone = context.state.get('tombstones', token);
      return tombstone && sweep(context, kinds[tombstone.kind], tombstone);
    },
  };
}

/** Resolves to the time until the next sweep, or to nothing once the tombstone is gone. */
async function sweep(context: Context, kind: ResourceKind, tombstone: TombstoneRecord): Promise<number | undefined> {
  const { state, env, signal } = context;
  const { id, resource, parent, since, released } = tombstone;
  const age = env.clock.now() - since;
  const longest = released ? LONGEST_WATCH_INTERVAL_MS : LONGEST_INTERVAL_MS;
  const interval = Math.min(Math.max(age / 2, SHORTEST_INTERVAL_MS), longest);
  try {
    const provider = await openProviderFor(context, resource, tombstone);
    const request = requestFor(context, kind, resource, parent);
    await kind.provisionerOf(provider).release(request, signal);
    if (resource.createRequest || resource.inherited)
      await state.update((tx) => tx.patch('tombstones', id, { released: true, lastError: undefined }));
    if (resource.createRequest && !isSharedTokenInUse(state, resource))
      await provider.cloud?.releaseSharedResources?.(request, signal);
    if (isOutcomeUnknown(resource) && age < WATCH_MS) return interval;
    await state.update((tx) => tx.delete('tombstones', id));
    return undefined;
  } catch (error) {
    signal.throwIfAborted();
    await state.update((tx) => tx.patch('tombstones', id, { lastError: messageOf(error) }));
    return interval;
  }
}
