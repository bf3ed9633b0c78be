// Records the create requests of resources, and their tombstones. A resource costs money from its first request on.
import { same } from '../../model/value.ts';
import type { CreateRequestRecord, ResourceTable, TombstoneRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { sshFromOf } from '../views/machine/firewall.ts';
import { existingDeployment } from '../views/records.ts';
import { checkAccount, findResource } from '../views/resources.ts';
import type { DecisionEnv } from '../views/state.ts';

export function newToken({ random }: DecisionEnv): string {
  return random(16);
}

/** Puts the account and the shared token on record before the first call, unless the resource is no longer wanted. */
export function beginRequest(
  tx: Transaction,
  env: DecisionEnv,
  table: ResourceTable,
  id: string,
  account: string,
): void {
  if (tx.get(table, id)?.releasing !== false) return;
  const sibling = findResource(tx, ({ createRequest }) => createRequest && !createRequest.last)?.createRequest;
  checkAccount(account, sibling);
  // The create adds this location's SSH ranges to the shared firewall's. If those differ, the result is not known.
  const wanted = sshFromOf(existingDeployment(tx).location);
  const sshFrom = !sibling || same(sibling.sshFrom, wanted) ? wanted : [];
  tx.patch(table, id, {
    createRequest: { account, sharedToken: sibling?.sharedToken ?? newToken(env), sshFrom, checkpoint: {} },
  });
}

export function patchRequest(
  tx: Transaction,
  table: ResourceTable,
  id: string,
  fields: Partial<CreateRequestRecord>,
): void {
  const createRequest = tx.get(table, id)?.createRequest;
  if (createRequest) tx.patch(table, id, { createRequest: { ...createRequest, ...fields } });
}

/** Records that the provider has refused the resource. Only a new deploy asks again. */
export function recordRejection(
  tx: Transaction,
  env: DecisionEnv,
  table: ResourceTable,
  id: string,
  message: string,
): void {
  if (tx.get(table, id)?.releasing) return;
  tx.patch(table, id, { lastError: { message, since: env.clock.now(), refused: true } });
}

/** Gives the resource a new token for its next request, once all that carried the old one has been released. */
export function renewToken(tx: Transaction, env: DecisionEnv, table: ResourceTable, id: string): void {
  tx.patch(table, id, { token: newToken(env), createRequest: undefined });
}

/** Keeps a token on record after its resource's own record has gone, so that whatever appears with it is released. */
export function writeTombstone(
  tx: Transaction,
  env: DecisionEnv,
  tombstone: Pick<TombstoneRecord, 'kind' | 'resource' | 'parent' | 'released'>,
): void {
  const { location, needsCredentials } = existingDeployment(tx);
  const since = env.clock.now();
  tx.put('tombstones', {
    id: tombstone.resource.token,
    deployment: tx.name,
    location,
    needsCredentials,
    since,
    ...tombstone,
  });
}
