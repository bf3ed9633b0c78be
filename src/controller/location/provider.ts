// Opens a deployment's location with the credentials that it was given, and checks that they are for the right account.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError, isBilletError } from '../../model/errors.ts';
import type { Provider } from '../../providers/provider.ts';
import type { ResourceRecord } from '../../store/records.ts';
import type { Context } from '../engine/context.ts';
import { existingDeployment } from '../views/records.ts';
import { checkAccount } from '../views/resources.ts';

/** Where resources are: a deployment's record, or a tombstone. `needsCredentials` says that its credentials are forwarded. */
export interface Whereabouts {
  location: Location;
  needsCredentials?: boolean;
}

/** How long an operation waits for a cloud that does not answer. */
const CLOUD_TIMEOUT_MS = 120_000;
/** How long an operation waits for a command to forward credentials after a restart. */
const CREDENTIALS_TIMEOUT_MS = 15_000;

class CredentialsMissing extends BilletError {
  constructor(deployment: string) {
    const advice = `run "billet status -d ${deployment}" or "billet audit" in a shell that has them`;
    super(
      'unavailable',
      `the controller has been restarted, and keeps a cloud's credentials only in memory; ${advice}`,
    );
  }
}

/** Whether a cloud's failure that has lasted so long is still worth waiting out. */
export function isTransient(error: unknown, lastedMs: number): boolean {
  const timeout = error instanceof CredentialsMissing ? CREDENTIALS_TIMEOUT_MS : CLOUD_TIMEOUT_MS;
  return isBilletError(error) && error.code === 'unavailable' && lastedMs < timeout;
}

export async function openProvider({ env, state, credentials }: Context, location?: Location): Promise<Provider> {
  return env.openProvider(location ?? existingDeployment(state).location, () => credentials.get());
}

/** Without the forwarded credentials, a cloud's client would fall back on others, which the user never meant. */
export function requireCredentials(
  { env, state, credentials }: Context,
  { location, needsCredentials }: Whereabouts,
): void {
  if (needsCredentials && !env.locationTypes.hasCloudCredentials(location, credentials.get()))
    throw new CredentialsMissing(state.name);
}

/** Opens the location for a call about this resource. In another account than its own, it would look deleted. */
export async function openProviderFor(
  context: Context,
  resource: ResourceRecord,
  whereabouts: Whereabouts = existingDeployment(context.state),
): Promise<Provider> {
  const provider = await openProvider(context, whereabouts.location);
  if (resource.createRequest && provider.cloud) {
    requireCredentials(context, whereabouts);
    checkAccount(await provider.cloud.account(context.signal), resource.createRequest);
  }
  return provider;
}
