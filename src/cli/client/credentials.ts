// The credentials that this command offers to the controller, which has another folder and another environment.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Credentials } from '../../model/machines/credentials.ts';
import { LOCATION_TYPES } from '../../providers/location-types.ts';

const PATHS = [
  'AWS_CONFIG_FILE',
  'AWS_SHARED_CREDENTIALS_FILE',
  'AWS_WEB_IDENTITY_TOKEN_FILE',
  'AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE',
  'OS_CLIENT_CONFIG_FILE',
  'OS_CLIENT_SECURE_FILE',
  'OS_CACERT',
  'OS_CERT',
  'OS_KEY',
];

/** Where OpenStack's own tools look. */
function openStackFile(name: string): string | undefined {
  const { XDG_CONFIG_HOME, HOME = homedir() } = process.env;
  const configs = [XDG_CONFIG_HOME, join(HOME, '.config'), '/etc'].flatMap((folder) => folder || []);
  return ['.', ...configs.map((folder) => join(folder, 'openstack'))]
    .flatMap((folder) => ['yaml', 'yml', 'json'].map((ending) => join(folder, `${name}.${ending}`)))
    .find((path) => existsSync(path));
}

/** A controller on another host can open no file here, and is sent only the entry that OS_CLOUD names. */
async function withEntry(credentials: Credentials): Promise<Credentials> {
  const { OS_CLOUD, OS_CLIENT_CONFIG_FILE } = credentials;
  if (!OS_CLOUD || !OS_CLIENT_CONFIG_FILE) return credentials;
  const { readCloudEntry } = await import('../../providers/openstack/client/clouds-yaml.ts');
  const entry = Object.entries(readCloudEntry(OS_CLOUD, credentials));
  return {
    ...Object.fromEntries(Object.entries(credentials).filter(([name]) => !name.startsWith('OS_'))),
    ...Object.fromEntries(entry.map(([name, value]) => [`OS_${name.toUpperCase()}`, value])),
    OS_CLOUD,
  };
}

export async function offeredCredentials(isRemote: boolean): Promise<Credentials> {
  const clouds = process.env.OS_CLIENT_CONFIG_FILE || openStackFile('clouds');
  const secure = process.env.OS_CLIENT_SECURE_FILE || (clouds && openStackFile('secure'));
  const credentials = LOCATION_TYPES.forwardable({
    ...process.env,
    OS_CLIENT_CONFIG_FILE: clouds,
    OS_CLIENT_SECURE_FILE: secure,
  });
  for (const name of PATHS) if (credentials[name]) credentials[name] = resolve(credentials[name]);
  return isRemote ? LOCATION_TYPES.withoutLocalOnly(await withEntry(credentials)) : credentials;
}
