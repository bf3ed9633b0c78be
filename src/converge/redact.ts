import type { Resource } from '../model/catalog.ts';
import type { Value } from '../model/value.ts';

export const REDACTED = '[redacted]';

function stringsIn(value: Value | undefined): string[] {
  if (value === undefined || value === null) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(stringsIn) : [String(value)];
}

/** Takes a resource's sensitive values out of text about it. */
export function redactor({ sensitive = [], parameters }: Resource): (text: string) => string {
  const secrets = sensitive
    .flatMap((name) => stringsIn(parameters[name]))
    .filter((secret) => secret.trim() !== '')
    .sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
}
