import type { CloudVariables } from '../traits.ts';

/** The variables that lead to a login. All the others, such as OS_REGION_NAME, only qualify one of these. */
const IDENTITY = /^OS_(CLIENT_CONFIG_FILE|AUTH_URL)$/;

export const OPENSTACK_VARIABLES: CloudVariables = {
  prefix: 'OS_',
  isCredential: (name) => IDENTITY.test(name),
  // A command finds a clouds.yaml by itself. It is meant for the location only if something names an entry.
  appliesTo: (location, variables) => Boolean(location.cloud ?? variables.OS_CLOUD ?? variables.OS_AUTH_URL),
  isLocalOnly: (name) => name === 'OS_KEY',
};
