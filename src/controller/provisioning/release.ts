// A machine in a cloud costs money from the first request on, so what is asked for it is on record beforehand.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError, isBilletError } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import type { Provider } from '../../providers/provider.ts';
import type { AttemptRecord, MachineRecord } from '../../store/records.ts';
import type { Transaction, View } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { existing } from '../views/records.ts';
import { requestFor } from './request.ts';

/** How long an operation waits for a cloud that does not answer, and for a command to bring credentials. */
const PATIENCE = { cloud: 120_000, credentials: 15_000 };

/** A deployment's record, or a tombstone. */
type Borrower = { location: Location; borrows?: boolean };

class CredentialsMissing extends BilletError {
  constructor(deployment: string) {
    const advice = `run "billet status -d ${deployment}" or "billet audit" in a shell that has them`;
    super(
      'unavailable',
      `the controller has been restarted, and keeps a cloud's credentials only in memory; ${advice}`,
    );
  }
}

/** Whether a cloud's failure, which has lasted so long, is still worth waiting out. */
export function isPassing(error: unknown, lasted: number): boolean {
  const patience = error instanceof CredentialsMissing ? PATIENCE.credentials : PATIENCE.cloud;
  return isBilletError(error) && error.code === 'unavailable' && lasted < patience;
}

/** Without those that were lent, a cloud's client would fall back on others, which the user never meant. */
export function requireCredentials({ credentials, name, world }: Deployment, { location, borrows }: Borrower): void {
  if (borrows && !world.locationTypes.hasCloudCredentials(location, credentials)) throw new CredentialsMissing(name);
}

function checkAccount(account: string, attempt: AttemptRecord | undefined): void {
  if (attempt && attempt.account !== account) {
    const advice = 'run the command again with credentials for the first';
    throw new BilletError(
      'conflict',
      `it belongs in ${attempt.account}, but the credentials are for ${account}; ${advice}`,
    );
  }
}

/** In another account, the machine would look gone. */
export async function verifyAccount(
  place: Deployment,
  provider: Provider,
  { attempt }: MachineRecord,
  borrower: Borrower = existing(place.ledger, place.name),
): Promise<void> {
  if (!attempt || !provider.cloud) return;
  requireCredentials(place, borrower);
  checkAccount(await provider.cloud.account(place.signal), attempt);
}

export function sshFromOf(location: Location | undefined): string[] | undefined {
  return location?.['ssh-from'] as string[] | undefined;
}

/** Puts the account and the fleet on record, unless the machine is no longer wanted. */
export function beginAttempt(
  draft: Transaction,
  id: string,
  location: Location,
  account: string,
  newFleet: string,
): void {
  const machine = draft.get('machines', id);
  if (!machine || machine.releasing) return;
  const sibling = draft.find('machines', ({ attempt }) => attempt && !attempt.last)?.attempt;
  checkAccount(account, sibling);
  // The launch adds this location's ranges to those that the fleet has.
  const sshFrom = !sibling || same(sibling.sshFrom, sshFromOf(location)) ? sshFromOf(location) : [];
  draft.patch('machines', id, { attempt: { account, fleet: sibling?.fleet ?? newFleet, sshFrom, notes: {} } });
}

export function patchAttempt(draft: Transaction, id: string, fields: Partial<AttemptRecord>): void {
  const attempt = draft.get('machines', id)?.attempt;
  if (attempt) draft.patch('machines', id, { attempt: { ...attempt, ...fields } });
}

/** Whether another machine may still use the fleet's things. Once none does, none ever will. */
export function isFleetShared(view: View, { token, attempt }: MachineRecord): boolean {
  const shares = (other: MachineRecord): boolean => other.token !== token && other.attempt?.fleet === attempt?.fleet;
  return Boolean(
    view.find('machines', shares) ?? view.find('tombstones', ({ machine, released }) => !released && shares(machine)),
  );
}

/** Whether something may yet turn up: from a request that went unanswered, or because it was too new to be listed. */
export function isInDoubt({ attempt, instance, inherited }: MachineRecord): boolean {
  if (!attempt) return inherited === true;
  return attempt.interrupted === true || attempt.firewall?.since !== undefined || !instance;
}

/**
 * Releases all that carries the machine's token, and the fleet's things if it is the last to use them. `finish` goes
 * into the same transaction as the look at the others, so that of two that leave at once, one knows itself the last.
 */
export async function releaseToken(
  deployment: Deployment,
  machine: MachineRecord,
  finish: (draft: Transaction) => void,
): Promise<void> {
  const { ledger, world, name, signal } = deployment;
  const provider = await deployment.provider();
  const request = requestFor(deployment, machine);
  await verifyAccount(deployment, provider, machine);
  await provider.machines.release(request, signal);
  const conclude = (draft: Transaction): void => {
    if (isInDoubt(machine)) {
      const { location, borrows } = existing(draft, name);
      const since = world.clock.now();
      draft.put('tombstones', {
        id: machine.token,
        deployment: name,
        location,
        borrows,
        // With what the release has noted.
        machine: { ...machine, attempt: draft.get('machines', machine.id)?.attempt },
        parent: request.parent,
        since,
        released: true,
      });
    }
    finish(draft);
  };
  const isLast = await ledger.update((draft) => {
    const last = machine.attempt !== undefined && !isFleetShared(draft, machine);
    if (last) patchAttempt(draft, machine.id, { last });
    else conclude(draft);
    return last;
  });
  if (!isLast) return;
  await provider.cloud?.releaseSharedResources?.(request, signal);
  await ledger.update(conclude);
}
