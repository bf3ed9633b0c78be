// Queries on resources: anything that a provider creates and that must not leak, such as a machine.
import { BilletError } from '../../model/errors.ts';
import { type CreateRequestRecord, RESOURCE_TABLES, type ResourceRecord } from '../../store/records.ts';
import type { View } from '../../store/state/transaction.ts';

export function allResources(view: View): ResourceRecord[] {
  return RESOURCE_TABLES.flatMap((table) => view.all(table));
}

export function findResource(view: View, test: (resource: ResourceRecord) => unknown): ResourceRecord | undefined {
  for (const table of RESOURCE_TABLES) {
    const found = view.find(table, test);
    if (found) return found;
  }
  return undefined;
}

/** Whether another resource may still use what this one shares, such as a key pair. Once none does, none ever will. */
export function isSharedTokenInUse(view: View, { token, createRequest }: ResourceRecord): boolean {
  const shares = (other: ResourceRecord): boolean =>
    other.token !== token && other.createRequest?.sharedToken === createRequest?.sharedToken;
  if (findResource(view, shares)) return true;
  return view.find('tombstones', ({ resource, released }) => !released && shares(resource)) !== undefined;
}

/**
 * Whether something may yet appear with the token: a request went unanswered, or its result is too new to be listed.
 */
export function isOutcomeUnknown({ createRequest, instance, inherited }: ResourceRecord): boolean {
  if (!createRequest) return inherited === true;
  return createRequest.interrupted === true || createRequest.firewall?.since !== undefined || !instance;
}

/** Throws unless the credentials' account is the one in which the request was made. */
export function checkAccount(account: string, request: CreateRequestRecord | undefined): void {
  if (!request || request.account === account) return;
  const advice = 'run the command again with credentials for the first';
  throw new BilletError(
    'conflict',
    `it belongs in ${request.account}, but the credentials are for ${account}; ${advice}`,
  );
}
