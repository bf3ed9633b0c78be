// Machines that were given up on. They are released after all if they ever answer again.
import type { Location } from '../model/blueprint.ts';
import { messageOf } from '../model/errors.ts';
import { listedHosts } from '../model/hosts.ts';
import { hostOf, isContainer } from '../model/names.ts';
import type { Draft } from '../store/draft.ts';
import type { MachineRecord, TombstoneRecord } from '../store/records.ts';
import type { Controller } from './controller.ts';
import type { Deployment } from './deployment.ts';
import { existing } from './lookup.ts';
import { requestFor } from './machine-request.ts';

const SWEEP_EVERY = 60_000;

/** Drops the rows of a machine's units and containers, without asking anyone. */
export function vacate(draft: Draft, machine: string): void {
  const isWithin = (id: string): boolean => id === machine || hostOf(id) === machine;
  for (const unit of draft.all('units')) if (isWithin(unit.machine)) draft.delete('units', unit.id);
  for (const { id } of draft.all('machines')) if (id !== machine && isWithin(id)) draft.delete('machines', id);
}

/** Gives a warning, which a running destroy gets too. */
export function abandon({ name, world }: Deployment, draft: Draft, id: string, why: string): string[] {
  const { location } = existing(draft, name);
  const parent = isContainer(id) ? draft.get('machines', hostOf(id))?.instance : undefined;
  const bury = (machine: MachineRecord, within: TombstoneRecord['parent']): void =>
    draft.put('tombstones', {
      id: machine.token,
      deployment: name,
      location,
      machine,
      parent: within,
      since: world.clock.now(),
    });
  const machine = draft.get('machines', id);
  if (!machine) return [];
  bury(machine, parent);
  for (const other of draft.all('machines'))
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
export function abandonDropped(deployment: Deployment, draft: Draft, next: Location): string[] {
  const listed = new Set(listedHosts(next)?.map(({ name }) => name));
  return draft
    .all('machines')
    .flatMap(({ id, host, trouble }) =>
      host && trouble && !listed.has(host) ? abandon(deployment, draft, id, trouble.message) : [],
    );
}

/** Releases those that can be. Containers go before their hosts. */
export async function sweep(place: Deployment): Promise<void> {
  const { ledger, world, signal } = place;
  const release = async ({ id, location, machine, parent }: TombstoneRecord): Promise<void> => {
    try {
      await world.openProvider(location, () => place.credentials).release(requestFor(place, machine, parent), signal);
      await ledger.update((draft) => draft.delete('tombstones', id));
    } catch (error) {
      await ledger.update((draft) => draft.patch('tombstones', id, { obstacle: messageOf(error) }));
    }
  };
  await Promise.allSettled(
    ledger
      .all('tombstones')
      .filter(({ parent }) => parent)
      .map(release),
  );
  const occupied = new Set(ledger.all('tombstones').map(({ parent }) => parent?.id));
  const isFree = ({ parent, machine }: TombstoneRecord): boolean =>
    !parent && !(machine.instance && occupied.has(machine.instance.id));
  await Promise.allSettled(ledger.all('tombstones').filter(isFree).map(release));
}

export async function keepSweeping(controller: Controller): Promise<void> {
  await Promise.all(controller.places().map(sweep));
  controller.world.clock.after(SWEEP_EVERY, () => void keepSweeping(controller));
}
