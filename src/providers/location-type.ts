// What the directory of a location type exports from its type.ts. Every command loads that file, so the file imports
// the type's settings and its client only on demand.
import type { LocationSyntax } from '../formats/common/location.ts';
import type { Location } from '../model/blueprint/blueprint.ts';
import type { Credentials } from '../model/machines/credentials.ts';
import type { Logins } from './common/cloud/logins.ts';
import type { Connections } from './common/ssh/connections.ts';
import type { Provider } from './provider.ts';
import type { LocationTraits } from './traits.ts';

/** What the controller's process gives to each location that it opens. */
export interface ProviderContext {
  home: string;
  /** BILLET_HOME was set, so nothing may be written outside the home, even by root. */
  selfContained: boolean;
  connections: Connections;
  logins: Logins;
  /** The latest variables that a command forwarded to the deployment. */
  credentials(): Credentials;
}

export interface LocationType extends LocationTraits, LocationSyntax {
  /** Imports the type's client and opens the location. It is called for each step, so it must not call the cloud. */
  open(location: Location, context: ProviderContext): Promise<Provider>;
}
