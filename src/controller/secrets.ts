// Secret inputs: kept sealed, named by version, and opened only to be put into a unit's spec.
import type { Blueprint } from '../model/blueprint.ts';
import type { Resource } from '../model/catalog.ts';
import { BilletError } from '../model/errors.ts';
import { canonical, mapValues, own } from '../model/value.ts';
import type { View } from '../store/draft.ts';
import type { SecretRecord } from '../store/records.ts';
import type { Vault, World } from './world.ts';

const GENERATED_BYTES = 16;

export function secretId(name: string, version: number): string {
  return `${name}@${version}`;
}

interface Opened {
  value: string;
  forms: { form: string; inJson: string }[];
}

const opened = new WeakMap<SecretRecord, Opened>();

/** Each unit's spec is searched for every secret, so a secret is decrypted once for as long as its record is held. */
export function openSecret(vault: Vault, secret: SecretRecord): Opened {
  let known = opened.get(secret);
  if (!known) {
    const value = vault.open(secret.sealed);
    const forms = [...new Set(formsOf(value))].filter(Boolean);
    known = { value, forms: forms.map((form) => ({ form, inJson: JSON.stringify(form).slice(1, -1) })) };
    opened.set(secret, known);
  }
  return known;
}

/** Sealing gives other bytes each time, which must not look like a change. */
export function reseal(vault: Vault, before: string | undefined, value: object): string {
  const text = canonical(value);
  return before !== undefined && vault.open(before) === text ? before : vault.seal(text);
}

/** Today's: the one given last, whichever revision is running. */
function latest(view: View, name: string): SecretRecord | undefined {
  return view
    .all('secrets')
    .filter((secret) => secret.name === name)
    .sort((a, b) => b.version - a.version)[0];
}

export function secretNames(view: View): string[] {
  return [...new Set(view.all('secrets').map(({ name }) => name))].sort();
}

export function showSecret(view: View, vault: Vault, name: string): string {
  const secret = latest(view, name);
  if (secret) return vault.open(secret.sealed);
  throw new BilletError(
    'not-found',
    `there is no secret "${name}"; the deployment has ${secretNames(view).join(', ') || 'none'}`,
  );
}

/**
 * Gives each of the blueprint's secrets a value, and writes their versions into the applications. A new value then
 * shows as a change of each application that uses it, with the value itself nowhere in sight.
 */
export function settleSecrets(
  view: View,
  { vault, random }: World,
  blueprint: Blueprint,
  given: Record<string, string>,
): { blueprint: Blueprint; secrets: SecretRecord[] } {
  const secrets = mapValues(blueprint.secrets, ({ generate }, name): SecretRecord => {
    const kept = latest(view, name);
    const offered = own(given, name);
    if (kept && (offered === undefined || offered === vault.open(kept.sealed))) return kept;
    const value = offered ?? (generate ? random(GENERATED_BYTES) : undefined);
    if (value === undefined)
      throw new BilletError('invalid', `the input "${name}" has no value; give one with --input ${name}=@FILE`);
    const version = (kept?.version ?? 0) + 1;
    return { id: secretId(name, version), name, version, sealed: vault.seal(value) };
  });
  const applications = mapValues(blueprint.applications, (application) => {
    const { definition } = application;
    if (definition.kind !== 'native') return application;
    const versions = mapValues(definition.secrets, (_, name) => own(secrets, name)?.version ?? 0);
    return { ...application, definition: { ...definition, secrets: versions } };
  });
  return { blueprint: { ...blueprint, applications }, secrets: Object.values(secrets) };
}

/** As it is, and as the filters `strip`, `url_encode`, `base64_encode` and `json` leave it. */
function formsOf(secret: string): string[] {
  return [
    secret,
    secret.trim(),
    encodeURIComponent(secret).replaceAll('%20', '+'),
    Buffer.from(secret).toString('base64'),
    JSON.stringify(secret).slice(1, -1),
  ];
}

/** Found by looking, since one can get there by way of an option, an export or a command's output. */
export function secretsIn(view: View, vault: Vault, json: string): string[] {
  const forms = view.all('secrets').flatMap((secret) => openSecret(vault, secret).forms);
  const found = forms.filter(({ inJson }) => json.includes(inJson));
  return [...new Set(found.map(({ form }) => form))].sort();
}

/** A file with a secret in it is for its owner alone, unless the blueprint gives it a mode. */
export function closeSecretFile(resource: Resource, secrets: string[]): Resource {
  const { content, mode } = resource.parameters;
  if (resource.type !== 'file' || mode !== undefined || typeof content !== 'string') return resource;
  const made = resource.sensitive?.includes('content') && secrets.some((secret) => content.includes(secret));
  return made ? { ...resource, parameters: { ...resource.parameters, mode: '0600' } } : resource;
}
