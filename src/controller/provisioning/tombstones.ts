// Dead tokens, of machines that were given up on or whose requests may arrive late. What turns up with one is released.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { messageOf } from '../../model/errors.ts';
import { listedHosts } from '../../model/machines/hosts.ts';
import { hostOf, isContainer } from '../../model/names.ts';
import type { MachineRecord, TombstoneRecord } from '../../store/records.ts';
import { CONTAINERS_ON, UNITS_ON } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { existing } from '../views/records.ts';
import { isFleetShared, isInDoubt, verifyAccount } from './release.ts';
import { requestFor } from './request.ts';

const SHORTEST_PAUSE = 1000;
const LONGEST_PAUSE = 60_000;
/** How long after its release a token is watched, and the longest time between two looks. */
const WATCH_FOR = 86_400_000;
const LONGEST_WATCH_PAUSE = 900_000;

/** Drops the rows of a machine's units and containers, without asking anyone. */
export function vacate(draft: Transaction, machine: string): void {
  for (const { id } of draft.where(UNITS_ON, machine)) draft.delete('units', id);
  for (const { id } of draft.where(CONTAINERS_ON, machine)) {
    vacate(draft, id);
    draft.delete('machines', id);
  }
}

/** Gives a warning, which a running destroy gets too. */
export function abandon({ name, world }: Deployment, draft: Transaction, id: string, why: string): string[] {
  const { location, borrows } = existing(draft, name);
  const parent = isContainer(id) ? draft.get('machines', hostOf(id))?.instance : undefined;
  const bury = (machine: MachineRecord, within: TombstoneRecord['parent']): void =>
    draft.put('tombstones', {
      id: machine.token,
      deployment: name,
      location,
      borrows,
      machine,
      parent: within,
      since: world.clock.now(),
    });
  const machine = draft.get('machines', id);
  if (!machine) return [];
  bury(machine, parent);
  // A cloud's host takes its containers with it.
  for (const other of machine.attempt ? [] : draft.all('machines'))
    if (other.id !== id && hostOf(other.id) === id) bury(other, machine.instance);
  vacate(draft, id);
  draft.delete('machines', id);
  const warning = `gave up on machine ${id}, where services may still run: ${why}; "billet audit" lists it until it answers and is released`;
  for (const operation of draft.all('operations'))
    if (operation.kind === 'destroy')
      draft.put('operations', { ...operation, warnings: [...operation.warnings, warning] });
  return [warning];
}

/** Gives up on the machines whose hosts the next location no longer lists, while the last still says where they are. */
export function abandonDropped(deployment: Deployment, draft: Transaction, next: Location): string[] {
  const listed = new Set(listedHosts(next)?.map(({ name }) => name));
  return draft
    .all('machines')
    .flatMap(({ id, host, trouble }) =>
      host && trouble && !listed.has(host) ? abandon(deployment, draft, id, trouble.message) : [],
    );
}

/** Releases what carries the token, if it can. Gives the time until the next look. Containers go before their hosts. */
export async function sweep(place: Deployment, token: string): Promise<number | undefined> {
  const { ledger, world, signal } = place;
  const tombstone = ledger.get('tombstones', token);
  if (!tombstone) return undefined;
  const { location, machine, parent, since } = tombstone;
  const age = world.clock.now() - since;
  const pause = Math.min(Math.max(age / 2, SHORTEST_PAUSE), tombstone.released ? LONGEST_WATCH_PAUSE : LONGEST_PAUSE);
  try {
    const provider = await world.openProvider(location, () => place.credentials);
    const request = requestFor(place, machine, parent);
    const isOccupied = ledger
      .all('tombstones')
      .some((other) => !other.released && other.parent && other.parent.id === machine.instance?.id);
    if (isOccupied) return pause;
    await verifyAccount(place, provider, machine, tombstone);
    await provider.machines.release(request, signal);
    if (machine.attempt || machine.inherited)
      await ledger.update((draft) => draft.patch('tombstones', token, { released: true, obstacle: undefined }));
    if (machine.attempt && !isFleetShared(ledger, machine))
      await provider.cloud?.releaseSharedResources?.(request, signal);
    if (isInDoubt(machine) && age < WATCH_FOR) return pause;
    await ledger.update((draft) => draft.delete('tombstones', token));
    return undefined;
  } catch (error) {
    signal.throwIfAborted();
    await ledger.update((draft) => draft.patch('tombstones', token, { obstacle: messageOf(error) }));
    return pause;
  }
}
