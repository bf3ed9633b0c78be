// Who is at the other end of a relation, and what a unit can see of the units there.
import type { Drivers, SpecInputs } from '../../drivers/driver.ts';
import { type Relation, splitEndpoint } from '../../model/blueprint/blueprint.ts';
import type { Instance } from '../../model/machines/instance.ts';
import type { Value } from '../../model/value.ts';
import type { MachineRecord, UnitRecord } from '../../store/records.ts';
import { selector } from '../../store/state/indexes.ts';
import { memoized } from '../../store/state/tracking.ts';
import type { View } from '../../store/state/transaction.ts';
import { desiredApplication, machineOf, membersOf } from './records.ts';
import { specInputs } from './unit/spec.ts';

/** What other units' specs may depend on. A report that changes none of it renders no consumer again. */
export interface Member extends SpecInputs, Pick<UnitRecord, 'exports' | 'exportSecrets'> {
  /** It is among its consumers' endpoints. */
  inService: boolean;
  instance?: Instance;
  facts?: Record<string, Value>;
}

const RELATIONS = selector('deployments', ({ relations }) => relations);
const LAST_ENDPOINT = selector(
  'applications',
  ({ lastEndpoint }) => lastEndpoint && memberFrom(lastEndpoint.unit, lastEndpoint.machine),
);

export function relationsOf(view: View): Relation[] {
  return view.select(RELATIONS, view.name) ?? [];
}

/** The applications that an application's need leads to, each with the port that the relation names. */
export function providersOf(view: View, application: string, need: string): { application: string; name?: string }[] {
  return relationsOf(view)
    .filter(([from]) => from === `${application}:${need}`)
    .map(([, to]) => splitEndpoint(to));
}

/** Each relation as the names of its two applications. Between native ones, the consumer is first. */
export function relatedApplications(view: View): { consumer: string; provider: string }[] {
  return relationsOf(view).map(([from, to]) => ({
    consumer: splitEndpoint(from).application,
    provider: splitEndpoint(to).application,
  }));
}

/** The applications that cannot run without this one, directly or through others. */
export function applicationsRequiring(view: View, drivers: Drivers, application: string): string[] {
  const found = new Set([application]);
  for (const provider of found) {
    for (const [from, to] of relationsOf(view)) {
      if (splitEndpoint(to).application !== provider) continue;
      const { application: consumer, name: need = '' } = splitEndpoint(from);
      const wanted = desiredApplication(view, consumer);
      if (wanted && drivers.declarations(wanted.definition).requires.includes(need)) found.add(consumer);
    }
  }
  return [...found].slice(1);
}

/** Whether an application's units react to changes at either end of their relations, as a charm's do. */
export function watchesConsumers(view: View, drivers: Drivers, name: string): boolean {
  const application = desiredApplication(view, name);
  return application !== undefined && drivers.declarations(application.definition).watchesConsumers;
}

/** An application's units in slot order, in service or not, without those that are being removed. */
export const visibleMembers = memoized((view: View, application: string): Member[] =>
  membersOf(view, application).map((unit) => memberFrom(unit, machineOf(view, unit))),
);

/** The unit that left the application's endpoints last, as it was then. */
export function lastEndpointOf(view: View, application: string): Member | undefined {
  return view.select(LAST_ENDPOINT, application);
}

function memberFrom(unit: UnitRecord, { instance, agent }: MachineRecord): Member {
  const { exports, exportSecrets, inService } = unit;
  return { ...specInputs(unit), exports, exportSecrets, inService, instance, facts: agent?.facts };
}
