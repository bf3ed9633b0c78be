// The deployment as the planner sees it.
import { hostOf } from '../../model/names.ts';
import { emptyModel, type Model } from '../../model/plan/plan.ts';
import type { View } from '../../store/state/transaction.ts';
import { applicationAt, byId, deploymentOf } from './records.ts';

/** Leaves out what is being removed, and subordinates, which follow their principals. */
export function modelOf(view: View): Model {
  const record = deploymentOf(view);
  if (!record) return emptyModel();
  return {
    machines: view
      .all('machines')
      .filter(({ releasing }) => !releasing)
      .sort(byId)
      .map(({ id, constraints, label, zone, host }) => ({ id, constraints, label, zone, host })),
    applications: Object.fromEntries(
      view
        .all('applications')
        .sort(byId)
        .map((record) => [
          record.id,
          { ...applicationAt(view, record.id, record.revision), protect: record.protected === true },
        ]),
    ),
    units: view
      .all('units')
      .filter(({ removing, principal }) => !removing && !principal)
      .sort(byId)
      .map(({ id, machine, slot }) => ({ name: id, machine, slot })),
    relations: record.relations,
    counters: record.counters,
  };
}

/** Whether the cloud has said that this machine, or its host, was deleted behind billet's back. */
export function isTerminated(view: View, machine: string): boolean {
  return view.get('machines', hostOf(machine))?.terminated === true;
}

/** A deploy plans without terminated machines, and so fills their units' slots again. */
export function modelWithoutTerminated(view: View): Model {
  const model = modelOf(view);
  return {
    ...model,
    machines: model.machines.filter(({ id }) => !isTerminated(view, id)),
    units: model.units.filter(({ machine }) => !isTerminated(view, machine)),
  };
}
