import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Credentials } from '../../model/machines/credentials.ts';
import type { CloudVariables, Environment } from '../traits.ts';

/** Each login starts from one of these. The other variables, such as OS_REGION_NAME, only add to them. */
const CREDENTIALS = ['OS_CLIENT_CONFIG_FILE', 'OS_AUTH_URL'];

/** Looks for clouds.yaml or secure.yaml where OpenStack's own tools look. */
function findFile(name: string, { XDG_CONFIG_HOME, HOME = homedir() }: Environment): string | undefined {
  const directories = ['.', join(HOME, '.config/openstack'), '/etc/openstack'];
  if (XDG_CONFIG_HOME) directories.splice(1, 0, join(XDG_CONFIG_HOME, 'openstack'));
  return directories
    .flatMap((directory) => ['yaml', 'yml', 'json'].map((ending) => join(directory, `${name}.${ending}`)))
    .find((path) => existsSync(path));
}

function discover(environment: Environment): Environment {
  const clouds = environment.OS_CLIENT_CONFIG_FILE || findFile('clouds', environment);
  const secure = environment.OS_CLIENT_SECURE_FILE || (clouds && findFile('secure', environment));
  return { OS_CLIENT_CONFIG_FILE: clouds, OS_CLIENT_SECURE_FILE: secure };
}

/** Replaces the OS_* variables by the values of the one entry that OS_CLOUD names. */
async function inlineFiles(variables: Credentials): Promise<Credentials> {
  const { OS_CLOUD, OS_CLIENT_CONFIG_FILE } = variables;
  if (!OS_CLOUD || !OS_CLIENT_CONFIG_FILE) return variables;
  const { readCloudEntry } = await import('./client/clouds-yaml.ts');
  const entry = Object.entries(readCloudEntry(OS_CLOUD, variables));
  return {
    ...Object.fromEntries(Object.entries(variables).filter(([name]) => !name.startsWith('OS_'))),
    ...Object.fromEntries(entry.map(([name, value]) => [`OS_${name.toUpperCase()}`, value])),
    OS_CLOUD,
  };
}

export const OPENSTACK_VARIABLES: CloudVariables = {
  prefix: 'OS_',
  paths: ['OS_CLIENT_CONFIG_FILE', 'OS_CLIENT_SECURE_FILE', 'OS_CACERT', 'OS_CERT', 'OS_KEY'],
  isCredential: (name) => CREDENTIALS.includes(name),
  // A command finds a clouds.yaml by itself, so the file is meant for the location only if something names an entry.
  appliesTo: (location, variables) => Boolean(location.cloud ?? variables.OS_CLOUD ?? variables.OS_AUTH_URL),
  discover,
  inlineFiles,
};
