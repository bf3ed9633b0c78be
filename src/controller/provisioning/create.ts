// Asks a provider for a resource. The request succeeds, is rejected, or gets no answer and is repeated.
import { BilletError, isBilletError } from '../../model/errors.ts';
import type { CloudAccount } from '../../providers/provider.ts';
import type { Resource, ResourceTable } from '../../store/records.ts';
import type { Context } from '../engine/context.ts';
import { openProviderFor, requireCredentials } from '../location/provider.ts';
import { beginRequest, patchRequest, recordRejection, renewToken } from '../transitions/resource.ts';
import { existingDeployment } from '../views/records.ts';
import { releaseToken } from './release.ts';
import { requestFor } from './request.ts';
import type { ResourceKind } from './resource-kinds.ts';

const STORED_OUTCOMES = { rejected: 'refused', 'token-expired': 'spent' } as const;

/** The record and its token are on disk already, since the state shows nothing else. So a crash here leaks nothing. */
export async function createResource(context: Context, kind: ResourceKind, resource: Resource): Promise<void> {
  if (!resource.createRequest?.rejection) await sendRequest(context, kind, resource);
  const answered = context.state.get(kind.table, resource.id);
  if (answered && !answered.releasing) await discardFailedRequest(context, kind, answered);
}

async function sendRequest(context: Context, kind: ResourceKind, resource: Resource): Promise<void> {
  const { state, env, signal } = context;
  const { table } = kind;
  const { id } = resource;
  const provider = await openProviderFor(context, resource);
  const cloud = kind.parentOf(state, resource) ? undefined : provider.cloud;
  // A request that is on record already got no answer, and may still be on its way.
  if (resource.createRequest) await state.update((tx) => patchRequest(tx, table, id, { interrupted: true }));
  else if (cloud) await recordAccount(context, cloud, table, id);

  const recorded = state.get(table, id);
  if (!recorded || recorded.releasing || (cloud && !recorded.createRequest)) return;
  const request = requestFor(context, kind, recorded);
  const provisioner = kind.provisionerOf(provider);
  const creation = cloud
    ? await whileWanted(context, table, id, (wanted) => provisioner.create(request, wanted))
    : await provisioner.create(request, signal);
  await state.update((tx) => {
    if (creation.outcome === 'created') tx.patch(table, id, { instance: creation.resource, lastError: undefined });
    else if (!cloud) recordRejection(tx, env, table, id, creation.reason);
    else
      patchRequest(tx, table, id, {
        rejection: { outcome: STORED_OUTCOMES[creation.outcome], reason: creation.reason },
      });
  });
}

async function recordAccount(context: Context, cloud: CloudAccount, table: ResourceTable, id: string): Promise<void> {
  const { state, env, signal } = context;
  requireCredentials(context, existingDeployment(state));
  try {
    const account = await cloud.account(signal);
    await state.update((tx) => beginRequest(tx, env, table, id, account));
  } catch (error) {
    if (!isBilletError(error) || error.code === 'unavailable') throw error;
    await state.update((tx) => recordRejection(tx, env, table, id, error.message));
  }
}

/**
 * Aborts `create` when the resource is marked for release. A cloud takes minutes, and a release need not wait for it.
 */
async function whileWanted<Result>(
  { state, signal }: Context,
  table: ResourceTable,
  id: string,
  create: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const wanted = new AbortController();
  const check = (): void => {
    if (signal.aborted || state.get(table, id)?.releasing !== false) wanted.abort();
  };
  const unsubscribe = state.subscribe({ committed: check });
  signal.addEventListener('abort', check);
  check();
  try {
    return await create(wanted.signal);
  } finally {
    unsubscribe();
    signal.removeEventListener('abort', check);
  }
}

/** If the cloud has ended the request without a resource, releases what it made on the way and takes a new token. */
async function discardFailedRequest(context: Context, kind: ResourceKind, resource: Resource): Promise<void> {
  const rejection = resource.createRequest?.rejection;
  if (!rejection) return;
  await releaseToken(context, kind, resource, (tx) => {
    renewToken(tx, context.env, kind.table, resource.id);
    if (rejection.outcome === 'refused') recordRejection(tx, context.env, kind.table, resource.id, rejection.reason);
  });
  // An expired token is thrown, so that the next request backs off and a cloud that never answers ends the deploy.
  if (rejection.outcome === 'spent') throw new BilletError('unavailable', rejection.reason);
}
