// What a charm's unit can see of its deployment.
import { createHash } from 'node:crypto';
import type { Vault } from '../../../controller/env.ts';
import { byId, machineOf, recordOf } from '../../../controller/views/records.ts';
import {
  addressDatabag,
  type Charm,
  type CharmData,
  type CharmSpec,
  type Databag,
  JUJU_INFO,
  type RelationView,
  type SecretContent,
} from '../../../model/blueprint/charm.ts';
import { applicationOf } from '../../../model/names.ts';
import { mapValues, own } from '../../../model/value.ts';
import type { MachineRecord, UnitRecord } from '../../../store/records.ts';
import type { View } from '../../../store/state/transaction.ts';
import { applicationHoldings, unitHoldings } from './charm-data.ts';
import { areBeside, type Link, linksOf, takesPart, wantedCharm } from './relations.ts';

interface Sources {
  view: View;
  vault: Vault;
  /** Without those that are leaving. Whatever is read of an application must be asked for here too. */
  unitsOf(application: string): UnitRecord[];
}

/** Nothing while its application has no leader on record. */
export function charmSpec(
  sources: Sources,
  unit: UnitRecord,
  machine: MachineRecord,
  charm: Charm,
): CharmSpec | undefined {
  const { view, vault, unitsOf } = sources;
  const name = applicationOf(unit.id);
  const fellows = unitsOf(name).sort(byId);
  const application = view.get('applications', name);
  const deployment = recordOf(view);
  if (!application?.leader || !deployment) return undefined;

  const holdings = applicationHoldings(vault, application);
  const relations: Record<string, RelationView> = {};
  const secrets: Record<string, SecretContent> = {};
  const readers = new Set(fellows);
  for (const link of linksOf(view, name)) {
    const number = own(deployment.relationNumbers?.given ?? {}, link.key);
    // A unit that is still to be upgraded has no hooks for an endpoint that the new charm brings.
    const isKnown = link.near.endpoint === JUJU_INFO || own(charm.endpoints, link.near.endpoint);
    if (number === undefined || !isKnown || !takesPart(unit, link)) continue;
    const id = String(number);
    const all = unitsOf(link.far.application).sort(byId);
    const others = all.filter((other) => other.id !== unit.id && (!link.container || areBeside(unit, other)));
    const shared = applicationHoldings(vault, view.get('applications', link.far.application));
    relations[id] = relationView(sources, link, id, others, link.far.application === name ? {} : shared.relations[id]);
    for (const owner of [shared, ...others.map((other) => unitHoldings(vault, other))])
      Object.assign(secrets, granted(owner, id, unit.id));
    for (const other of all) readers.add(other);
  }

  readers.delete(fellows.find(({ id }) => id === unit.id) ?? unit);
  const owned = { ...unitHoldings(vault, unit).secrets, ...(application.leader.unit === unit.id && holdings.secrets) };
  const secretsInUse = mapValues(owned, (_, id) => {
    const revisions = [...readers].flatMap((reader) => own(unitHoldings(vault, reader).tracked, id)?.revision ?? []);
    return [...new Set(revisions)].sort((a, b) => a - b);
  });
  return {
    charm,
    model: { name: deployment.id, uuid: uuidOf(vault.digest(deployment.id)) },
    machine: { id: machine.id, zone: machine.zone },
    principal: unit.principal,
    units: fellows.map(({ id }) => id),
    leader: application.leader,
    application: holdings,
    relations,
    secrets,
    secretsInUse,
  };
}

function relationView(
  { view, vault }: Sources,
  { near, far }: Link,
  id: string,
  others: UnitRecord[],
  data: Databag = {},
): RelationView {
  const isBuiltIn = !wantedCharm(view, far.application);
  const bagOf = (other: UnitRecord): Databag | undefined => {
    if (!isBuiltIn) return unitHoldings(vault, other).relations[id];
    const address = machineOf(view, other).instance?.address;
    return other.report && address ? addressDatabag(address) : undefined;
  };
  const relation: RelationView = {
    endpoint: near.endpoint,
    application: far.application,
    data,
    units: {},
    expected: [],
  };
  for (const other of others) {
    const bag = bagOf(other);
    if (bag) relation.units[other.id] = bag;
    else relation.expected.push(other.id);
  }
  return relation;
}

function granted({ secrets }: CharmData, relation: string, reader: string): Record<string, SecretContent> {
  return Object.fromEntries(
    Object.entries(secrets)
      .filter(([, { grants }]) =>
        grants.some((grant) => grant.relation === relation && (grant.unit ?? reader) === reader),
      )
      .map(([id, { latest, revisions }]) => [id, { latest, revisions }]),
  );
}

/** Some charms check that it is of version 4. */
function uuidOf(seed: string): string {
  return createHash('sha256')
    .update(seed)
    .digest('hex')
    .replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}
