import type { Location } from '../blueprint/blueprint.ts';
import { own } from '../value.ts';

/** Environment variables that a command lends to a deployment. The controller holds them in memory only. */
export type Credentials = Record<string, string>;

export const CREDENTIALS_HEADER = 'billet-credentials';

const VARIABLES: Record<string, RegExp> = {
  ssh: /^SSH_AUTH_SOCK$/,
  ec2: /^(SSH_AUTH_SOCK$|AWS_)/,
  openstack: /^(SSH_AUTH_SOCK$|OS_)/,
};

type Environment = Record<string, string | undefined>;

function matching(environment: Environment, patterns: (RegExp | undefined)[]): Credentials {
  const isWanted = (name: string): boolean => patterns.some((pattern) => pattern?.test(name));
  return Object.fromEntries(
    Object.entries(environment).flatMap(([name, value]) => (value && isWanted(name) ? [[name, value]] : [])),
  );
}

/** Those that some location can use. A command offers these, and the controller keeps what the location needs. */
export function forwardableCredentials(environment: Environment): Credentials {
  return matching(environment, Object.values(VARIABLES));
}

export function hasCloudCredentials(credentials: Credentials): boolean {
  return Object.keys(credentials).some((name) => name !== 'SSH_AUTH_SOCK');
}

/** Those for this location's cloud, and the rest. */
export function splitCredentials({ type }: Location, credentials: Credentials): [Credentials, Credentials] {
  const { SSH_AUTH_SOCK: _, ...cloud } = matching(credentials, [own(VARIABLES, type)]);
  return [cloud, Object.fromEntries(Object.entries(credentials).filter(([name]) => !(name in cloud)))];
}

/** Those that a caller on another host may lend: none that names a file or a socket for the controller to open. */
export function withoutPaths(credentials: Credentials): Credentials {
  const namesPath = /_(SOCK|FILE|BUNDLE|CACERT|CERT)$|^OS_KEY$/;
  // Nor may it say where the controller's own AWS credentials come from, or where requests signed with them go.
  const steers = credentials.AWS_ACCESS_KEY_ID ? /^AWS_CONTAINER_/ : /^AWS_(CONTAINER_|ENDPOINT_URL|ROLE_)/;
  return Object.fromEntries(
    Object.entries(credentials).filter(([name]) => !namesPath.test(name) && !steers.test(name)),
  );
}

export function credentialsFor({ type, cloud }: Location, environment: Environment): Credentials {
  // A clouds.yaml in which no entry is named must not take the place of variables that an earlier command lent.
  const isAimless = type === 'openstack' && !(cloud ?? environment.OS_CLOUD ?? environment.OS_AUTH_URL);
  return matching(environment, [own(VARIABLES, isAimless ? 'ssh' : type)]);
}
