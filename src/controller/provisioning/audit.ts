// Compares each location with the records. It changes neither.
import type { Finding } from '../../model/api/audit.ts';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { messageOf } from '../../model/errors.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import { canonical } from '../../model/value.ts';
import type { Inventory, InventoryEntry } from '../../providers/provider.ts';
import type { Resource } from '../../store/records.ts';
import type { View } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import type { Env } from '../env.ts';
import { requireCredentials, type Whereabouts } from '../location/provider.ts';
import { deploymentOf } from '../views/records.ts';
import { isSharedTokenInUse } from '../views/resources.ts';
import { RESOURCE_KINDS, type ResourceKind } from './resource-kinds.ts';

/** One kind of resource in one location. */
interface Inspection {
  location: string;
  inventory: Inventory;
  missing: Finding[];
}

const STRAY = 'this controller made it, but has no record of it; billet leaves it alone';

/** `contexts` gives the deployments that the controller has at that moment. */
export async function audit(env: Env, contexts: () => Context[], signal: AbortSignal): Promise<Finding[]> {
  const recordedTokens = async (): Promise<string[]> => (await env.store.resources()).flatMap(tokensOf);
  const before = await recordedTokens();
  const kinds = Object.values(RESOURCE_KINDS);
  const inspections = await Promise.all(kinds.flatMap((kind) => inspectAll(env, contexts(), kind, signal)));
  // A resource that came or went during the listing is no stray.
  const recorded = new Set([...before, ...(await recordedTokens())].map(short));

  const findings: Finding[] = [];
  for (const { location, inventory, missing } of inspections) {
    for (const { token, id } of entriesOf(inventory)) {
      if (!recorded.has(short(token))) findings.push({ kind: 'stray', location, place: id, message: STRAY });
    }
    findings.push(...missing);
    for (const { place, reason } of inventory.unreachable)
      findings.push({ kind: 'unreachable', location, place, message: reason });
  }
  const distinct = new Map(findings.map((finding) => [canonical(finding), finding]));
  const listed = new Set(inspections.flatMap(({ inventory }) => entriesOf(inventory)).map(({ token }) => short(token)));
  return [...distinct.values(), ...contexts().flatMap(({ state }) => abandoned(state, listed))];
}

/** Some providers can keep only the first eight digits of a token. */
function short(token: string): string {
  return token.slice(0, 8);
}

function tokensOf({ token, createRequest }: Resource): string[] {
  return createRequest ? [token, createRequest.sharedToken] : [token];
}

function entriesOf({ resources, auxiliary = [] }: Inventory): InventoryEntry[] {
  return [...resources, ...auxiliary];
}

/** What a person would look for: a listed host's name, or the provider's id. */
function placeOf({ host, instance, createRequest }: Resource): string {
  return host ?? instance?.id ?? createRequest?.checkpoint.instance ?? '';
}

function inspectAll(env: Env, contexts: Context[], kind: ResourceKind, signal: AbortSignal): Promise<Inspection>[] {
  const inspections: Promise<Inspection>[] = [];
  for (const context of contexts) {
    const { state } = context;
    // A deployment that is gone may have left tombstones, which say where it was.
    const whereabouts = deploymentOf(state) ?? state.find('tombstones', ({ resource }) => resource.createRequest);
    if (whereabouts) inspections.push(inspect(context, kind, whereabouts, signal));
  }
  for (const { name: type, alwaysAudited } of env.locationTypes.all) {
    if (!alwaysAudited) continue;
    const listing = list(env, kind, { type }, () => ({}), [], signal);
    inspections.push(listing.then((inventory) => ({ location: type, inventory, missing: [] })));
  }
  return inspections;
}

async function list(
  env: Env,
  kind: ResourceKind,
  location: Location,
  credentials: () => Credentials,
  recorded: Resource[],
  signal: AbortSignal,
): Promise<Inventory> {
  try {
    const provisioner = kind.provisionerOf(await env.openProvider(location, credentials));
    const holders = recorded.filter(kind.mayHoldOthers).flatMap(({ instance }) => instance ?? []);
    return await provisioner.list(env.store.identity.id, holders, signal);
  } catch (error) {
    return { resources: [], unreachable: [{ place: location.type, reason: messageOf(error) }] };
  }
}

async function inspect(
  context: Context,
  kind: ResourceKind,
  whereabouts: Whereabouts,
  signal: AbortSignal,
): Promise<Inspection> {
  const { state, env } = context;
  const { location } = whereabouts;
  const credentials = (): Credentials => {
    requireCredentials(context, whereabouts);
    return context.credentials.get();
  };
  const created = state.all(kind.table).filter(({ instance }) => instance);
  const inventory = await list(env, kind, location, credentials, created, signal);

  const listed = new Set(inventory.resources.map(({ token }) => short(token)));
  const unreachable = new Set<string | undefined>(inventory.unreachable.map(({ place }) => place));
  const isMissing = (resource: Resource): boolean => {
    if (state.get(kind.table, resource.id)?.releasing !== false || listed.has(short(resource.token))) return false;
    const parent = kind.parentOf(state, resource);
    const places = [location.type, placeOf(resource), parent && placeOf(parent), parent?.instance?.id];
    return !places.some((place) => unreachable.has(place));
  };
  const missing = created.filter(isMissing).map(
    (resource): Finding => ({
      kind: 'missing',
      location: location.type,
      place: placeOf(resource),
      deployment: state.name,
      machine: resource.id,
      message: 'it is on record, but has been deleted or taken over',
    }),
  );
  return { location: location.type, inventory, missing };
}

/** The tombstone of a token that has been released is a finding only if something has appeared with that token. */
function abandoned(view: View, listed: Set<string>): Finding[] {
  const findings: Finding[] = [];
  for (const { deployment, location, resource, since, lastError, released } of view.all('tombstones')) {
    const tokens = isSharedTokenInUse(view, resource) ? [resource.token] : tokensOf(resource);
    if (released && !tokens.some((token) => listed.has(short(token)))) continue;
    const what = released
      ? 'a request that arrived late has made something for it, which is being released'
      : `abandoned at ${new Date(since).toISOString()}; it is released if it answers again`;
    findings.push({
      kind: 'abandoned',
      location: location.type,
      place: placeOf(resource),
      deployment,
      machine: resource.id,
      message: lastError ? `${what}; the last attempt: ${lastError}` : what,
    });
  }
  return findings;
}
