// The credentials that this command forwards to the controller, which has another folder and another environment.
import { resolve } from 'node:path';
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
