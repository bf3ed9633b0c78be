// Where a cloud is and who logs in to it: from an entry in clouds.yaml, or else from OS_* variables.
import type { Location } from '../../../model/blueprint/blueprint.ts';
import type { Credentials } from '../../../model/machines/credentials.ts';
import { type CloudValues, readCloudEntry, unusable, valuesIn } from './clouds-yaml.ts';

export interface CloudConfig {
  /** Where the values were found, for messages. */
  source: string;
  values: CloudValues;
  /** All that the command forwarded, for the proxy variables among them. */
  variables: Credentials;
}

function find(name: string | undefined, credentials: Credentials): Omit<CloudConfig, 'variables'> {
  const { OS_CLOUD, OS_AUTH_URL, OS_CLIENT_CONFIG_FILE: file } = credentials;
  // A command on another host forwards the entry as variables.
  const isInlined = name === OS_CLOUD && OS_AUTH_URL && !file;
  if (name && !isInlined)
    return { source: `the cloud "${name}" in ${file}`, values: readCloudEntry(name, credentials) };
  if (OS_AUTH_URL) return { source: 'the OS_* variables', values: valuesIn(credentials) };
  const advice = 'write openstack:CLOUD for an entry of clouds.yaml, or set OS_AUTH_URL and the other OS_* variables';
  throw unusable('OpenStack', `no cloud is named; ${advice}`);
}

export function readConfig({ cloud, region }: Location, credentials: Credentials): CloudConfig {
  const { source, values } = find(cloud?.toString() ?? credentials.OS_CLOUD, credentials);
  return { source, values: region ? { ...values, region_name: String(region) } : values, variables: credentials };
}
