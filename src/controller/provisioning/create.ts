// Asks for a machine, and acts on the answer: made, refused or unknown.
import { BilletError, isBilletError } from '../../model/errors.ts';
import type { Instance } from '../../model/machines/instance.ts';
import { isContainer } from '../../model/names.ts';
import type { CloudAccount, Creation } from '../../providers/provider.ts';
import type { MachineRecord, Verdict } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { existing, hostRecord } from '../views/records.ts';
import { beginAttempt, patchAttempt, releaseToken, requireCredentials, verifyAccount } from './release.ts';
import { requestFor } from './request.ts';

const STORED_OUTCOMES = { rejected: 'refused', 'token-expired': 'spent' } as const;

/** The row and its token are already on disk, since the ledger shows nothing else. A crash here leaks no machine. */
export async function createMachine(deployment: Deployment, machine: MachineRecord): Promise<void> {
  const { ledger, connections, signal } = deployment;
  const { id, attempt } = machine;
  const host = hostRecord(ledger, machine);
  if (machine.releasing || machine.trouble?.refused || (host && !connections.has(host.id))) return;
  if (attempt?.verdict) return discard(deployment, machine, attempt.verdict);
  const provider = await deployment.provider();
  const cloud = isContainer(id) ? undefined : provider.cloud;
  if (attempt) {
    await verifyAccount(deployment, provider, machine);
    await ledger.update((draft) => patchAttempt(draft, id, { interrupted: true }));
  } else if (cloud) await begin(deployment, cloud, id);

  const recorded = ledger.get('machines', id);
  if (!recorded || recorded.releasing || (cloud && !recorded.attempt)) return;
  const request = requestFor(deployment, recorded);
  const creation = await (cloud
    ? whileWanted(deployment, id, (wanted) => provider.machines.create(request, wanted))
    : provider.machines.create(request, signal));
  await ledger.update((draft) => {
    if (creation.outcome === 'created')
      draft.patch('machines', id, { instance: creation.resource, trouble: undefined });
    else if (cloud)
      patchAttempt(draft, id, { verdict: { outcome: STORED_OUTCOMES[creation.outcome], reason: creation.reason } });
    else refuse(deployment, draft, id, creation.reason);
  });
  if (cloud) deployment.wakeMachine(id);
}

async function begin(deployment: Deployment, cloud: CloudAccount, id: string): Promise<void> {
  const { ledger, name, signal } = deployment;
  const { location, borrows } = existing(ledger, name);
  requireCredentials(deployment, { location, borrows });
  try {
    const account = await cloud.account(signal);
    await ledger.update((draft) => beginAttempt(draft, id, location, account, deployment.world.random(16)));
  } catch (error) {
    if (!isBilletError(error) || error.code === 'unavailable') throw error;
    await ledger.update((draft) => refuse(deployment, draft, id, error.message));
  }
}

/** A cloud takes minutes to start a machine, and a release need not wait for that. */
async function whileWanted(
  { ledger, signal }: Deployment,
  id: string,
  create: (signal: AbortSignal) => Promise<Creation<Instance>>,
): Promise<Creation<Instance>> {
  const wanted = new AbortController();
  const check = (): void => {
    if (signal.aborted || ledger.get('machines', id)?.releasing !== false) wanted.abort();
  };
  const unsubscribe = ledger.subscribe({ committed: check });
  signal.addEventListener('abort', check);
  check();
  try {
    return await create(wanted.signal);
  } finally {
    unsubscribe();
    signal.removeEventListener('abort', check);
  }
}

function refuse({ world }: Deployment, draft: Transaction, id: string, message: string): void {
  if (!draft.get('machines', id)?.releasing)
    draft.patch('machines', id, { trouble: { message, since: world.clock.now(), refused: true } });
}

/** Gives back what an attempt has made. The next attempt gets a token of its own. */
async function discard(deployment: Deployment, machine: MachineRecord, { outcome, reason }: Verdict): Promise<void> {
  await releaseToken(deployment, machine, (draft) => {
    draft.patch('machines', machine.id, { token: deployment.world.random(16), attempt: undefined });
    if (outcome === 'refused') refuse(deployment, draft, machine.id, reason);
  });
  // As a failure, so that the next attempt backs off, and a cloud that never answers ends the deploy.
  if (outcome === 'spent') throw new BilletError('unavailable', reason);
}
