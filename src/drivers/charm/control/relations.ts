// The relations that charms take part in: those of the deployment, and those among peers.
import { desiredApplication } from '../../../controller/views/records.ts';
import { relationsOf } from '../../../controller/views/relations.ts';
import { charmOf, type Relation, splitEndpoint } from '../../../model/blueprint/blueprint.ts';
import { type Charm, endpointsOf } from '../../../model/blueprint/charm.ts';
import { applicationOf } from '../../../model/names.ts';
import { own } from '../../../model/value.ts';
import type { View } from '../../../store/state/transaction.ts';
import type { SpecInputs } from '../../driver.ts';

interface RelationEnd {
  application: string;
  endpoint: string;
  subordinate: boolean;
  container: boolean;
}

/** A relation, as one of its ends sees it. Among peers the two ends are the same. */
export interface CharmRelation {
  /** The same from either end. */
  key: string;
  near: RelationEnd;
  far: RelationEnd;
  /** Each unit sees only the unit beside it. */
  container: boolean;
}

/** The charm that an application is to run. */
export function desiredCharm(view: View, name: string): Charm | undefined {
  const application = desiredApplication(view, name);
  return application && charmOf(application);
}

function endOf(view: View, text: string): RelationEnd | undefined {
  const { application, name: endpoint = '' } = splitEndpoint(text);
  if (desiredApplication(view, application)?.definition.kind !== 'charm') return undefined;
  const charm = desiredCharm(view, application);
  const declared = own(endpointsOf(charm?.endpoints), endpoint);
  return declared && { application, endpoint, subordinate: charm?.subordinate ?? false, container: declared.container };
}

/** Leaves out the relations that lead to another model, or to an endpoint that its charm no longer has. */
export function charmRelationsOf(view: View, application: string): CharmRelation[] {
  const amongPeers = Object.entries(desiredCharm(view, application)?.endpoints ?? {})
    .filter(([, { role }]) => role === 'peers')
    .map(([name]): Relation => [`${application}:${name}`, `${application}:${name}`]);
  const relations: CharmRelation[] = [];
  for (const [first, second] of [...amongPeers, ...relationsOf(view)]) {
    const isFirstNear = splitEndpoint(first).application === application;
    if (!isFirstNear && splitEndpoint(second).application !== application) continue;
    const near = endOf(view, isFirstNear ? first : second);
    const far = endOf(view, isFirstNear ? second : first);
    if (!near || !far) continue;
    relations.push({ key: [first, second].sort().join(' '), near, far, container: near.container || far.container });
  }
  return relations;
}

/** Whether this relation calls for a unit of its near end beside each unit of its far end. */
export function makesSubordinates({ near, far, container }: CharmRelation): boolean {
  return container && near.subordinate && !far.subordinate;
}

/** A subordinate unit has no part in the relations that put its application's other units beside other applications. */
export function takesPart({ principal }: SpecInputs, relation: CharmRelation): boolean {
  return !makesSubordinates(relation) || relation.far.application === applicationOf(principal ?? '');
}

export function areBeside(a: SpecInputs, b: SpecInputs): boolean {
  return (a.principal ?? a.id) === (b.principal ?? b.id);
}
