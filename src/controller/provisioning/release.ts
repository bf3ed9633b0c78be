import type { Resource } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { openProviderFor } from '../location/provider.ts';
import { patchRequest, writeTombstone } from '../transitions/resource.ts';
import { isOutcomeUnknown, isSharedTokenInUse } from '../views/resources.ts';
import { requestFor } from './request.ts';
import type { ResourceKind } from './resource-kinds.ts';

/**
 * Releases all that carries the resource's token, and the shared resources if it is the last to use them. `finish` is
 * committed together with the look at the others, so that of two resources that leave at once, one knows it is the
 * last.
 */
export async function releaseToken(
  context: Context,
  kind: ResourceKind,
  resource: Resource,
  finish: (tx: Transaction) => void,
): Promise<void> {
  const { state, env, signal } = context;
  const { table } = kind;
  const parent = kind.parentOf(state, resource)?.instance;
  const request = requestFor(context, kind, resource, parent);
  const provider = await openProviderFor(context, resource);
  await kind.provisionerOf(provider).release(request, signal);

  const conclude = (tx: Transaction): void => {
    if (isOutcomeUnknown(resource)) {
      // The tombstone gets the latest checkpoint, which the release may have added to.
      const latest = { ...resource, attempt: tx.get(table, resource.id)?.createRequest };
      writeTombstone(tx, env, { kind: table, resource: latest, parent, released: true });
    }
    finish(tx);
  };
  const isLast = await state.update((tx) => {
    const last = resource.createRequest !== undefined && !isSharedTokenInUse(tx, resource);
    if (last) patchRequest(tx, table, resource.id, { last });
    else conclude(tx);
    return last;
  });
  if (!isLast) return;
  await provider.cloud?.releaseSharedResources?.(request, signal);
  await state.update(conclude);
}
