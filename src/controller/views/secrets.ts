// Secret inputs: kept sealed, named by version, and opened only to be put into a unit's spec.
import type { Application, Blueprint } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { Mask } from '../../model/util/mask.ts';
import { canonical, mapValues, own } from '../../model/value.ts';
import type { Vault } from '../../model/vault.ts';
import type { RolloutRecord, SecretRecord, UnitRecord } from '../../store/records.ts';
import type { View } from '../../store/state/transaction.ts';
import { blueprintAt, deploymentOf, desiredApplication, existingDeployment } from './records.ts';
import type { DecisionEnv } from './state.ts';

const GENERATED_BYTES = 16;

export function secretId(name: string, version: number): string {
  return `${name}@${version}`;
}

const opened = new WeakMap<SecretRecord, string>();

/** Many units may use one secret, so it is decrypted once for as long as its record is held. */
export function openSecret(vault: Vault, secret: SecretRecord): string {
  const value = opened.get(secret) ?? vault.open(secret.sealed);
  opened.set(secret, value);
  return value;
}

/**
 * Seals a value, unless `before` already holds it. Sealing gives new bytes each time, which must not look like a
 * change.
 */
export function reseal(vault: Vault, before: string | undefined, value: object): string {
  const text = canonical(value);
  return before !== undefined && vault.open(before) === text ? before : vault.seal(text);
}

/** By name: the version of each secret that the next deploy keeps. A deploy that waits for `resume` counts. */
export function keptVersions(view: View): Record<string, number> {
  const waiting = view.find('operations', ({ queued }) => queued)?.queued;
  return waiting?.secrets ?? deploymentOf(view)?.secrets ?? {};
}

/** By name: the version of each secret that these applications use. */
export function versionsUsedBy({ drivers }: DecisionEnv, applications: Application[]): Record<string, number> {
  return Object.assign({}, ...applications.map(({ definition }) => drivers.declarations(definition).secrets));
}

/**
 * The versions to keep when a rollout is taken back. Of the secrets that it brought, one that was generated stays, since
 * data may depend on it, and so does one that an added application uses.
 */
export function versionsBefore(
  view: View,
  env: DecisionEnv,
  { from, applications }: RolloutRecord,
): Record<string, number> {
  const { revision, secrets } = existingDeployment(view);
  const declared = blueprintAt(view, revision).secrets;
  const added = Object.keys(applications).filter((name) => own(applications, name)?.from === undefined);
  const used = versionsUsedBy(
    env,
    added.flatMap((name) => desiredApplication(view, name) ?? []),
  );
  const staying = Object.entries(secrets).filter(([name]) => own(declared, name)?.generate || own(used, name));
  return { ...Object.fromEntries(staying), ...from.secrets };
}

export function versionsOf(secrets: SecretRecord[]): Record<string, number> {
  return Object.fromEntries(secrets.map(({ name, version }) => [name, version]));
}

function secretIn(view: View, versions: Record<string, number>, name: string): SecretRecord | undefined {
  return view.get('secrets', secretId(name, own(versions, name) ?? 0));
}

export function secretNames(view: View): string[] {
  return Object.keys(keptVersions(view)).sort();
}

export function showSecret(view: View, vault: Vault, name: string): string {
  const secret = secretIn(view, keptVersions(view), name);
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
export function resolveSecrets(
  view: View,
  { vault, random, drivers }: DecisionEnv,
  blueprint: Blueprint,
  given: Record<string, string>,
  keep = keptVersions(view),
): { blueprint: Blueprint; secrets: SecretRecord[] } {
  const secrets = mapValues(blueprint.secrets, ({ generate }, name): SecretRecord => {
    const kept = secretIn(view, keep, name);
    const offered = own(given, name);
    if (kept && (offered === undefined || offered === vault.open(kept.sealed))) return kept;
    const value = offered ?? (generate ? random(GENERATED_BYTES) : undefined);
    if (value === undefined)
      throw new BilletError('invalid', `the input "${name}" has no value; give one with --input ${name}=@FILE`);
    // A value that was taken back still has its version, which its revision names.
    const earlier = view.all('secrets').filter((secret) => secret.name === name);
    const version = Math.max(0, ...earlier.map((secret) => secret.version)) + 1;
    return { id: secretId(name, version), name, version, sealed: vault.seal(value) };
  });
  const versions = mapValues(secrets, ({ version }) => version);
  const applications = mapValues(blueprint.applications, (application) => {
    const { definition } = application;
    return { ...application, definition: drivers.of(definition).pinSecrets?.(definition, versions) ?? definition };
  });
  return { blueprint: { ...blueprint, applications }, secrets: Object.values(secrets) };
}

/** The secrets in what a unit's export command printed. Its agent, which knows the unit's secrets, reports them. */
export function secretsInExport(
  view: View,
  vault: Vault,
  unit: Pick<UnitRecord, 'exportSecrets'>,
  printed: string,
): string[] {
  // A unit that 0.1.0 recorded has no such list, so every secret of the deployment is looked for.
  const secrets: string[] =
    unit.exportSecrets === undefined
      ? view.all('secrets').map((secret) => openSecret(vault, secret))
      : JSON.parse(vault.open(unit.exportSecrets));
  return new Mask(secrets).find(printed);
}
