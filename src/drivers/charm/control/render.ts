// What a charm's unit can see of its deployment.
import { createHash } from 'node:crypto';
import { byId } from '../../../controller/views/records.ts';
import { type Member, visibleMembers } from '../../../controller/views/relations.ts';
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
import type { Vault } from '../../../model/vault.ts';
import { selector } from '../../../store/state/indexes.ts';
import type { View } from '../../../store/state/transaction.ts';
import type { SpecInputs } from '../../driver.ts';
import { applicationData, unitData } from './charm-data.ts';
import { areBeside, type CharmRelation, charmRelationsOf, desiredCharm, takesPart } from './relations.ts';

const RELATION_NUMBERS = selector('deployments', ({ relationNumbers }) => relationNumbers?.given);
const ZONE = selector('machines', ({ zone }) => zone);
const HAS_REPORTED = selector('units', ({ report }) => report !== undefined);

/** None while the unit's application has no leader on record. */
export function renderCharm(view: View, vault: Vault, unit: SpecInputs, charm: Charm): CharmSpec | undefined {
  const name = applicationOf(unit.id);
  const application = view.get('applications', name);
  if (!application?.leader) return undefined;
  const peers = visibleMembers(view, name).toSorted(byId);
  const numbers = view.select(RELATION_NUMBERS, view.name) ?? {};

  const relations: Record<string, RelationView> = {};
  const secrets: Record<string, SecretContent> = {};
  const readers = new Set(peers);
  for (const relation of charmRelationsOf(view, name)) {
    const { key, near, far, container } = relation;
    const number = own(numbers, key);
    // A unit that is still to be upgraded has no hooks for an endpoint that the new charm brings.
    const isKnown = near.endpoint === JUJU_INFO || own(charm.endpoints, near.endpoint);
    if (number === undefined || !isKnown || !takesPart(unit, relation)) continue;

    const id = String(number);
    const all = visibleMembers(view, far.application).toSorted(byId);
    const others = all.filter((other) => other.id !== unit.id && (!container || areBeside(unit, other)));
    const farData = applicationData(vault, view.get('applications', far.application));
    const data = far.application === name ? {} : (farData.relations[id] ?? {});
    relations[id] = {
      endpoint: near.endpoint,
      application: far.application,
      data,
      ...databags(view, vault, relation, id, others),
    };
    for (const owner of [farData, ...others.map((other) => unitData(vault, other))])
      Object.assign(secrets, grantedSecrets(owner, id, unit.id));
    for (const other of all) readers.add(other);
  }

  const shared = applicationData(vault, application);
  const owned = { ...unitData(vault, unit).secrets, ...(application.leader.unit === unit.id && shared.secrets) };
  const otherReaders = [...readers].filter(({ id }) => id !== unit.id);
  return {
    charm,
    model: { name: view.name, uuid: uuidOf(vault.digest(view.name)) },
    machine: { id: unit.machine, zone: view.select(ZONE, unit.machine) },
    principal: unit.principal,
    units: peers.map(({ id }) => id),
    leader: application.leader,
    application: shared,
    relations,
    secrets,
    secretsInUse: mapValues(owned, (_, secret) => trackedRevisions(vault, otherReaders, secret)),
  };
}

/** The databags of the units that have joined the relation, and the names of those that have yet to. */
function databags(
  view: View,
  vault: Vault,
  { far }: CharmRelation,
  id: string,
  others: Member[],
): Pick<RelationView, 'units' | 'expected'> {
  const isBuiltIn = !desiredCharm(view, far.application);
  const databagOf = (other: Member): Databag | undefined => {
    if (!isBuiltIn) return unitData(vault, other).relations[id];
    const address = other.instance?.address;
    return address && view.select(HAS_REPORTED, other.id) ? addressDatabag(address) : undefined;
  };
  const units: Record<string, Databag> = {};
  const expected: string[] = [];
  for (const other of others) {
    const databag = databagOf(other);
    if (databag) units[other.id] = databag;
    else expected.push(other.id);
  }
  return { units, expected };
}

function grantedSecrets({ secrets }: CharmData, relation: string, reader: string): Record<string, SecretContent> {
  const granted = Object.entries(secrets).filter(([, { grants }]) =>
    grants.some((grant) => grant.relation === relation && (grant.unit ?? reader) === reader),
  );
  return Object.fromEntries(granted.map(([id, { latest, revisions }]) => [id, { latest, revisions }]));
}

/** The revisions of a secret that these units still read. Its owner is told when a revision is no longer among them. */
function trackedRevisions(vault: Vault, readers: Member[], secret: string): number[] {
  const revisions = readers.flatMap((reader) => own(unitData(vault, reader).tracked, secret)?.revision ?? []);
  return [...new Set(revisions)].sort((a, b) => a - b);
}

/** Some charms check that the model's UUID is of version 4. */
function uuidOf(seed: string): string {
  return createHash('sha256')
    .update(seed)
    .digest('hex')
    .replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}
