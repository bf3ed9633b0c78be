import { join } from 'node:path';
import { controllerDirectory } from '../system/home/home.ts';
import type { Sealer } from './common/cloud/cloud.ts';
import { Logins } from './common/cloud/logins.ts';
import { Connections } from './common/ssh/connections.ts';
import type { Keyring } from './common/ssh/shared-logins.ts';
import type { LocationType, ProviderContext } from './location-type.ts';
import type { OpenProvider } from './provider.ts';
import type { LocationRegistry } from './traits.ts';

interface ControllerHome extends Pick<ProviderContext, 'home' | 'selfContained'> {
  sealer: Sealer;
  /** Present when several controllers share a store. */
  keyring?: Keyring;
}

/** Makes the function with which one controller opens locations. They all share its SSH connections. */
export function providers(
  types: LocationRegistry<LocationType>,
  { home, selfContained, sealer, keyring }: ControllerHome,
): OpenProvider {
  const connections = new Connections(join(controllerDirectory(home), 'ssh'), keyring);
  const logins = new Logins(connections, sealer);
  return async (location, credentials) =>
    types.typeOf(location).open(location, { home, selfContained, connections, logins, credentials });
}
