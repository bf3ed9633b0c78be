// Decides which forwarded credentials a deployment keeps. Any command forwards its shell's, which may be for another
// account.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { isBilletError } from '../../model/errors.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import { same } from '../../model/value.ts';
import type { View } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { deploymentOf } from '../views/records.ts';
import { allResources } from '../views/resources.ts';
import type { Whereabouts } from './provider.ts';

/** How long a command waits to learn whose its credentials are. The look-up goes on without it. */
const IDENTITY_TIMEOUT_MS = 10_000;

/** Credentials are for an account, or the cloud rejects them, or the cloud has not answered. */
type CallerIdentity = { account: string } | 'rejected' | 'unknown';

/** By type of location: the deployment's own, and those of the tombstones that earlier deployments of its name left. */
export function whereaboutsByType(view: View): Map<string, Whereabouts> {
  const all: Whereabouts[] = view.all('tombstones');
  const record = deploymentOf(view);
  if (record) all.push(record);
  return new Map(all.map((whereabouts) => [whereabouts.location.type, whereabouts]));
}

/** The accounts in which the deployment has, or may still have, resources of this location. */
function accountsInUse(view: View, { type }: Location): string[] {
  const tombstones = view.all('tombstones').filter(({ location }) => location.type === type);
  const isCurrent = deploymentOf(view)?.location.type === type;
  const resources = isCurrent ? allResources(view) : tombstones.map(({ resource }) => resource);
  return resources.flatMap(({ createRequest }) => createRequest?.account ?? []);
}

function heldFor({ env, credentials }: Context, location: Location): Credentials {
  const [cloud] = env.locationTypes.splitCredentials(location, credentials.get());
  return cloud;
}

function replace({ env, credentials }: Context, location: Location, forwarded: Credentials): void {
  const [, others] = env.locationTypes.splitCredentials(location, credentials.get());
  credentials.set({ ...others, ...forwarded });
}

/** A deploy chooses the account, unless the deployment has resources in one already. */
export async function forwardForDeploy(context: Context, location: Location, forwarded: Credentials): Promise<void> {
  const { env, state, credentials } = context;
  const types = env.locationTypes;
  const [cloud] = types.splitCredentials(location, forwarded);
  // Settings alone, such as a region, never replace credentials.
  const mayReplace =
    types.hasCloudCredentials(location, forwarded) ||
    (Object.keys(cloud).length > 0 && !types.hasCloudCredentials(location, credentials.get()));
  // What was forwarded to an earlier deployment of this name is not meant for a new one.
  const isNew = !deploymentOf(state);
  if (isNew || (mayReplace && accountsInUse(state, location).length === 0)) replace(context, location, forwarded);
  else await forward(context, location, forwarded);
}

/** Credentials that work are replaced only by others for the same account. */
export async function forward(context: Context, location: Location, variables: Credentials): Promise<void> {
  const { env, state, credentials } = context;
  const types = env.locationTypes;
  const [forwarded, sshAgent] = types.splitCredentials(location, variables);
  const held = heldFor(context, location);
  credentials.set({ ...credentials.get(), ...sshAgent });
  if (Object.keys(forwarded).length === 0 || same(forwarded, held)) return;

  const whereabouts = whereaboutsByType(state).get(location.type);
  if (!whereabouts) return replace(context, location, forwarded);
  if (whereabouts.needsCredentials) {
    if (!types.hasCloudCredentials(location, held)) return replace(context, location, forwarded);
    if (!types.hasCloudCredentials(location, forwarded)) return;
  }
  await new Promise<void>((resolve, reject) => {
    const cancel = env.clock.after(IDENTITY_TIMEOUT_MS, resolve);
    replaceIfBetter(context, location, forwarded, held).then(resolve, reject).finally(cancel);
  });
}

async function replaceIfBetter(
  context: Context,
  location: Location,
  forwarded: Credentials,
  held: Credentials,
): Promise<void> {
  const theirs = await identify(context, location, forwarded);
  const wanted = accountsInUse(context.state, location);
  if (typeof theirs === 'object' && wanted.includes(theirs.account)) return replace(context, location, forwarded);
  const ours = await identify(context, location, held);
  const isRenewal = typeof ours === 'object' && same(ours, theirs);
  // When neither set works, the user must hear what is wrong with the latest.
  const isOursWrong =
    typeof ours === 'object' ? wanted.length > 0 && !wanted.includes(ours.account) : ours === 'rejected';
  if ((isRenewal || isOursWrong) && same(heldFor(context, location), held)) replace(context, location, forwarded);
}

async function identify(
  { env, signal }: Context,
  location: Location,
  credentials: Credentials,
): Promise<CallerIdentity> {
  try {
    const { cloud } = await env.openProvider(location, () => credentials);
    return cloud ? { account: await cloud.account(signal) } : 'rejected';
  } catch (error) {
    return isBilletError(error) && error.code !== 'unavailable' ? 'rejected' : 'unknown';
  }
}
