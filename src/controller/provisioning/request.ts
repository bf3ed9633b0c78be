// Builds a provider's request from a resource's record.
import type { Instance } from '../../model/machines/instance.ts';
import type { CreateRecord, Request } from '../../providers/provider.ts';
import type { CreateRequestRecord, Resource } from '../../store/records.ts';
import type { Context } from '../engine/context.ts';
import type { ResourceKind } from './resource-kinds.ts';

export function requestFor<R extends Resource, Spec extends object>(
  context: Context,
  kind: ResourceKind<R, Spec>,
  resource: R,
  parent: Instance | undefined = kind.parentOf(context.state, resource)?.instance,
): Request<Spec, NonNullable<R['instance']>> {
  const { env, state } = context;
  const { token, instance, createRequest } = resource;
  return {
    ...kind.specOf(resource, parent),
    token,
    store: env.store.identity.id,
    deployment: state.name,
    resource: instance,
    record: createRequest && createRecordFor(context, kind, resource, createRequest),
  };
}

function createRecordFor(
  { state }: Context,
  { table }: Pick<ResourceKind, 'table'>,
  { id, token }: Resource,
  { account, sharedToken, checkpoint: stored }: CreateRequestRecord,
): CreateRecord {
  const checkpoint = { ...stored };
  return {
    account,
    sharedToken,
    checkpoint,
    async saveCheckpoint(fields) {
      await state.update((tx) => {
        const tombstone = tx.get('tombstones', token);
        const resource = tombstone?.resource ?? tx.get(table, id);
        if (resource?.token !== token || !resource.createRequest)
          throw new Error(`internal error: ${token} is not in use`);
        const createRequest = { ...resource.createRequest, checkpoint: { ...checkpoint, ...fields } };
        if (tombstone) tx.patch('tombstones', token, { resource: { ...resource, createRequest } });
        // The cloud's id is the answer that any earlier failure lacked, so it clears that failure.
        else tx.patch(table, id, { createRequest, ...(fields.instance && { lastError: undefined }) });
      });
      Object.assign(checkpoint, fields);
    },
  };
}
