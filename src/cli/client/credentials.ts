// The credentials that this command forwards to the controller, which has another directory and another environment.
import { resolve } from 'node:path';
import type { Location } from '../../model/blueprint/blueprint.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import { LOCATION_TYPES } from '../../providers/location-types.ts';

export async function credentialsToForward(isRemote: boolean): Promise<Credentials> {
  const clouds = LOCATION_TYPES.all.map(({ cloudVariables }) => cloudVariables).filter((cloud) => cloud !== undefined);
  const environment = { ...process.env };
  for (const cloud of clouds) Object.assign(environment, cloud.discover?.(process.env));

  let credentials = LOCATION_TYPES.forwardable(environment);
  for (const name of clouds.flatMap(({ paths = [] }) => paths)) {
    if (credentials[name]) credentials[name] = resolve(credentials[name]);
  }
  if (!isRemote) return credentials;

  for (const { inlineFiles } of clouds) {
    if (inlineFiles) credentials = await inlineFiles(credentials);
  }
  return LOCATION_TYPES.withoutLocalOnly(credentials);
}

/**
 * Asks a remote controller for the locations of one deployment, or of all. Gives nothing if it refuses, as for a
 * viewer.
 */
type LocationLookup = (deployment: string | undefined) => Promise<Location[] | undefined>;

/**
 * The credentials for one request to a remote controller: those of the clouds that the request acts on, and no others.
 * `planned` is the location of the blueprint that the request plans or deploys.
 */
export async function credentialsForRemote(
  path: string,
  planned: Location | undefined,
  lookUp: LocationLookup,
): Promise<Credentials> {
  const deployment = /^\/deployments\/([^/?]+)/.exec(path)?.[1];
  if (deployment === undefined && path !== '/audit') return {};
  const credentials = await credentialsToForward(true);
  if (Object.keys(credentials).length === 0) return {};

  const known = await lookUp(deployment && decodeURIComponent(deployment));
  if (!known) return {};
  // A deployment cannot move, so the blueprint's location counts only for a new one.
  const locations = known.length === 0 && planned ? [planned] : known;
  return Object.assign({}, ...locations.map((location) => LOCATION_TYPES.credentialsFor(location, credentials)));
}
