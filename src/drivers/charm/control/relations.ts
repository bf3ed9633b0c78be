// The relations that charms take part in: those of the deployment, and those among peers.

import { applicationAt, recordOf } from '../../../controller/views/records.ts';
import { type Application, charmOf, splitEndpoint } from '../../../model/blueprint/blueprint.ts';
import { type Charm, endpointsOf } from '../../../model/blueprint/charm.ts';
import { applicationOf } from '../../../model/names.ts';
import { own } from '../../../model/value.ts';
import type { UnitRecord } from '../../../store/records.ts';
import type { View } from '../../../store/state/transaction.ts';

interface LinkEnd {
  application: string;
  endpoint: string;
  subordinate: boolean;
}

/** A relation, as one of its ends sees it. Among peers the two ends are the same. */
export interface Link {
  /** The same from either end. */
  key: string;
  near: LinkEnd;
  far: LinkEnd;
  container: boolean;
}

function current(view: View, name: string): Application | undefined {
  const record = view.get('applications', name);
  return record && applicationAt(view, name, record.revision);
}

/** The charm that an application is to run. */
export function wantedCharm(view: View, name: string): Charm | undefined {
  const application = current(view, name);
  return application && charmOf(application);
}

function endOf(view: View, text: string): (LinkEnd & { container: boolean }) | undefined {
  const { application, name: endpoint = '' } = splitEndpoint(text);
  if (current(view, application)?.definition.kind !== 'charm') return undefined;
  const charm = wantedCharm(view, application);
  const declared = own(endpointsOf(charm?.endpoints), endpoint);
  return declared && { application, endpoint, subordinate: charm?.subordinate ?? false, container: declared.container };
}

/** Without those that lead to another model, or to an endpoint that its charm no longer has. */
export function linksOf(view: View, application: string): Link[] {
  const peers = Object.entries(wantedCharm(view, application)?.endpoints ?? {}).flatMap(([name, { role }]) =>
    role === 'peers' ? [[`${application}:${name}`, `${application}:${name}`]] : [],
  );
  return [...peers, ...(recordOf(view)?.relations ?? [])].flatMap((ends) => {
    const side = ends.findIndex((end) => splitEndpoint(end).application === application);
    const [near, far] = side < 0 ? [] : [endOf(view, ends[side] ?? ''), endOf(view, ends[1 - side] ?? '')];
    return near && far
      ? [{ key: ends.toSorted().join(' '), near, far, container: near.container || far.container }]
      : [];
  });
}

/** Whether a subordinate's units are made by this relation. */
export function makesSubordinates({ near, far, container }: Link): boolean {
  return container && near.subordinate && !far.subordinate;
}

/** A subordinate's unit has no part in the relations that put its fellows beside other applications. */
export function takesPart({ principal }: UnitRecord, link: Link): boolean {
  return !makesSubordinates(link) || link.far.application === applicationOf(principal ?? '');
}

export function areBeside(a: UnitRecord, b: UnitRecord): boolean {
  return (a.principal ?? a.id) === (b.principal ?? b.id);
}
