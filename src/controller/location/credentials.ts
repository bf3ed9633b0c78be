// Which credentials a deployment keeps. Any command offers those of its shell, which may be for another account.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { isBilletError } from '../../model/errors.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import { same } from '../../model/value.ts';
import type { MachineRecord } from '../../store/records.ts';
import type { Deployment } from '../deployment.ts';
import { recordOf } from '../views/records.ts';

/** How long a command waits to learn whose its credentials are. The look goes on without it. */
const PATIENCE = 10_000;

/** Credentials see an account, or are of no use, or the cloud has not said. */
type Sight = { account: string } | 'useless' | 'unknown';

const accountsOf = (machines: MachineRecord[]): string[] => machines.flatMap(({ attempt }) => attempt?.account ?? []);

/** By type of location: the deployment, and the tombstones of earlier ones of its name. */
export function borrowersIn({ ledger }: Deployment): Map<string, { location: Location; borrows?: boolean }> {
  const borrowers = [...ledger.all('tombstones'), recordOf(ledger) ?? []].flat();
  return new Map(borrowers.map((borrower) => [borrower.location.type, borrower]));
}

function take(place: Deployment, location: Location, offered: Credentials): void {
  const [, others] = place.world.locationTypes.splitCredentials(location, place.credentials);
  place.hold({ ...others, ...offered });
}

/** A deploy chooses the account, unless machines are in one already. */
export async function offerForDeploy(place: Deployment, location: Location, offered: Credentials): Promise<void> {
  const { ledger } = place;
  const types = place.world.locationTypes;
  const [cloud] = types.splitCredentials(location, offered);
  // Settings alone never replace credentials.
  const replaces =
    types.hasCloudCredentials(location, offered) ||
    (Object.keys(cloud).length > 0 && !types.hasCloudCredentials(location, place.credentials));
  const chooses = replaces && accountsOf(ledger.all('machines')).length === 0;
  // What was lent to an earlier deployment of this name is not meant for a new one.
  if (chooses || !recordOf(ledger)) take(place, location, offered);
  else await offer(place, location, offered);
}

/** Credentials that work are replaced only by others for the same account. */
export async function offer(place: Deployment, location: Location, all: Credentials): Promise<void> {
  const [offered, agent] = place.world.locationTypes.splitCredentials(location, all);
  const [held] = place.world.locationTypes.splitCredentials(location, place.credentials);
  place.hold({ ...place.credentials, ...agent });
  if (Object.keys(offered).length === 0 || same(offered, held)) return;
  const borrower = borrowersIn(place).get(location.type);
  if (!borrower) return take(place, location, offered);
  // One that does not borrow works with those of the controller's host.
  if (borrower.borrows) {
    const types = place.world.locationTypes;
    if (!types.hasCloudCredentials(location, held)) return take(place, location, offered);
    // Settings alone never replace the credentials that it depends on.
    if (!types.hasCloudCredentials(location, offered)) return;
  }
  await new Promise<void>((resolve, reject) => {
    const cancel = place.world.clock.after(PATIENCE, resolve);
    takeIfBetter(place, location, offered, held).then(resolve, reject).finally(cancel);
  });
}

async function takeIfBetter(
  place: Deployment,
  location: Location,
  offered: Credentials,
  held: Credentials,
): Promise<void> {
  const theirs = await sightOf(place, location, offered);
  const wanted = accountsAtStake(place, location);
  if (typeof theirs === 'object' && wanted.includes(theirs.account)) return take(place, location, offered);
  const ours = await sightOf(place, location, held);
  const isRenewal = typeof ours === 'object' && same(ours, theirs);
  // When none work, the user must hear what is wrong with the latest.
  const isOursWrong =
    typeof ours === 'object' ? wanted.length > 0 && !wanted.includes(ours.account) : ours === 'useless';
  const [now] = place.world.locationTypes.splitCredentials(location, place.credentials);
  if ((isRenewal || isOursWrong) && same(now, held)) take(place, location, offered);
}

function accountsAtStake({ ledger }: Deployment, { type }: Location): string[] {
  if (recordOf(ledger)?.location.type === type) return accountsOf(ledger.all('machines'));
  return accountsOf(
    ledger.all('tombstones').flatMap(({ location, machine }) => (location.type === type ? [machine] : [])),
  );
}

async function sightOf({ world, signal }: Deployment, location: Location, credentials: Credentials): Promise<Sight> {
  try {
    const { cloud } = await world.openProvider(location, () => credentials);
    const account = await cloud?.account(signal);
    return account === undefined ? 'useless' : { account };
  } catch (error) {
    return isBilletError(error) && error.code !== 'unavailable' ? 'useless' : 'unknown';
  }
}
