// Machines that were deleted behind billet's back.
import { hostOf } from '../../model/names.ts';
import type { Model } from '../../model/plan/plan.ts';
import type { MachineRecord } from '../../store/records.ts';
import type { Transaction, View } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { releaseMachine, removeUnits } from '../transitions/plan.ts';
import { verifyAccount } from './release.ts';
import { requestFor } from './request.ts';

/** Asks the cloud why a machine does not answer, and records it if it is gone. Gives nothing if the cloud cannot say. */
export async function fateOf(deployment: Deployment, machine: MachineRecord): Promise<string | undefined> {
  const { ledger, world, signal } = deployment;
  const { id, instance, attempt, releasing } = machine;
  if (!instance || !attempt || releasing) return undefined;
  try {
    const provider = await deployment.provider();
    await verifyAccount(deployment, provider, machine);
    const fate = await provider.machines.instanceStatus?.(requestFor(deployment, machine), instance, signal);
    if (!fate?.terminated) return fate?.reason;
    const message = `${fate.reason}; deploy again to replace it`;
    await ledger.update((draft) => {
      const { trouble, releasing } = draft.get('machines', id) ?? {};
      const since = trouble?.since ?? world.clock.now();
      if (!releasing) draft.patch('machines', id, { gone: true, trouble: { message, since, refused: false } });
    });
    return message;
  } catch {
    return undefined;
  }
}

function isGone(view: View, machine: string): boolean {
  return view.get('machines', hostOf(machine))?.gone === true;
}

/** A deploy plans without them, and so fills their units' slots again. */
export function withoutGone(view: View, model: Model): Model {
  return {
    ...model,
    machines: model.machines.filter(({ id }) => !isGone(view, id)),
    units: model.units.filter(({ machine }) => !isGone(view, machine)),
  };
}

export function releaseGone(draft: Transaction, deleteData: boolean | undefined): void {
  const units = draft.all('units').filter(({ machine }) => isGone(draft, machine));
  removeUnits(
    draft,
    units.map(({ id }) => id),
    { deleteData, action: 'put an empty unit in place of the lost' },
  );
  for (const { id } of draft.all('machines')) if (isGone(draft, id)) releaseMachine(draft, id);
}
