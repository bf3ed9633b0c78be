// OpenStack's clouds.yaml, and the secure.yaml that adds secrets to its entries.
import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { FAILSAFE_SCHEMA, load, mergeTag, YAMLException } from 'js-yaml';
import { BilletError, errnoOf } from '../../../model/errors.ts';
import type { Credentials } from '../../../model/machines/credentials.ts';
import { isRecord, own } from '../../../model/value.ts';

/** A cloud's configuration, by the keys of clouds.yaml. The keys under `auth` are merged with the rest. */
export type CloudValues = Record<string, string | undefined>;

/** Every scalar is text, so that a password such as 0123 stays as it was written. */
const SCHEMA = FAILSAFE_SCHEMA.withTags(mergeTag);
const OLD_NAMES = { tenant_name: 'project_name', tenant_id: 'project_id', endpoint_type: 'interface' };

export function unusable(what: string, why: string): BilletError {
  return new BilletError('invalid', `cannot use ${what}: ${why}`);
}

export function readCloudFile(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const errno = errnoOf(error);
    throw unusable(path, errno === 'ENOENT' ? 'there is no such file' : `it cannot be read (${errno})`);
  }
}

function cloudsIn(file: string | undefined): Record<string, unknown> {
  if (!file) return {};
  const bytes = readCloudFile(file);
  if (!isUtf8(bytes)) throw unusable(file, 'it is not UTF-8 text; save it as UTF-8');
  try {
    const document = load(new TextDecoder().decode(bytes), { schema: SCHEMA, json: true });
    return isRecord(document) && isRecord(document.clouds) ? document.clouds : {};
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (!error.mark) return {};
    // The parser's own message is not used, since it quotes the text, which may be a password.
    const position = { file, line: error.mark.line + 1, column: error.mark.column + 1 };
    const message = 'this is not valid YAML in UTF-8; check the indentation, and quote a value that has signs in it';
    throw new BilletError('invalid', [{ position, message }]);
  }
}

function normalised(entries: [string, unknown][]): CloudValues {
  const values = new Map<string, string>();
  for (const [written, value] of entries) {
    const name = written.toLowerCase().replaceAll('-', '_');
    if (typeof value === 'string' && value && value !== 'null') values.set(own(OLD_NAMES, name) ?? name, value);
  }
  return Object.fromEntries(values);
}

function valuesOf(entry: unknown): CloudValues {
  if (!isRecord(entry)) return {};
  const [region] = Array.isArray(entry.regions) ? entry.regions : [];
  return normalised([
    ['region_name', isRecord(region) ? region.name : region],
    ...Object.entries(entry),
    ...Object.entries(isRecord(entry.auth) ? entry.auth : {}),
  ]);
}

export function valuesIn(variables: Credentials): CloudValues {
  const ours = Object.entries(variables).filter(([name]) => /^OS_[A-Z_]+$/.test(name));
  return normalised(ours.map(([name, value]) => [name.slice('OS_'.length), value]));
}

/** Reads the entry of that name, from the files that the variables name. */
export function readCloudEntry(name: string, variables: Credentials): CloudValues {
  const { OS_CLIENT_CONFIG_FILE: file, OS_CLIENT_SECURE_FILE: secureFile } = variables;
  if (!file) {
    const where = 'put one in this directory or in ~/.config/openstack, or name it in OS_CLIENT_CONFIG_FILE';
    const advice = `${where}; with BILLET_URL, also set OS_CLOUD=${name}`;
    throw unusable(`the cloud "${name}"`, `the command found no clouds.yaml; ${advice}`);
  }
  const clouds = cloudsIn(file);
  const known = Object.keys(clouds).join(', ');
  if (!own(clouds, name)) throw unusable(`the cloud "${name}"`, `${file} has ${known ? `only ${known}` : 'no clouds'}`);
  // OS_PASSWORD fills in, since a dashboard's clouds.yaml has no password. With OS_AUTH_URL set, it is another cloud's.
  const { password, region_name } = valuesIn(variables.OS_AUTH_URL ? {} : variables);
  return {
    ...(password && { password }),
    ...valuesOf(clouds[name]),
    ...valuesOf(own(cloudsIn(secureFile), name)),
    ...(region_name && { region_name }),
  };
}
