import type { CloudVariables } from '../traits.ts';

/** The variables that say who calls AWS. Without them, the controller uses its own profile or instance role. */
const IDENTITY =
  /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|PROFILE|CONFIG_FILE|SHARED_CREDENTIALS_FILE|WEB_IDENTITY_TOKEN_FILE|CONTAINER_CREDENTIALS_\w+)$/;
const REGION = /^AWS_(DEFAULT_)?REGION$/;

export const AWS_VARIABLES: CloudVariables = {
  prefix: 'AWS_',
  paths: [
    'AWS_CONFIG_FILE',
    'AWS_SHARED_CREDENTIALS_FILE',
    'AWS_WEB_IDENTITY_TOKEN_FILE',
    'AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE',
  ],
  // When the location names no region, only the variable says where the machines are, so no call can do without it.
  isCredential: (name, location) => IDENTITY.test(name) || (REGION.test(name) && !location.region),
  isLocalOnly(name, variables) {
    if (name.startsWith('AWS_CONTAINER_')) return true;
    // A caller without keys may not choose the controller's role, or where requests signed with its keys are sent.
    return !variables.AWS_ACCESS_KEY_ID && /^AWS_(ENDPOINT_URL|ROLE_)/.test(name);
  },
};
