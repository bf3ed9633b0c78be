import type { Resource } from '../../model/catalog/catalog.ts';
import { mapValues, type Value } from '../../model/value.ts';
import type { ResourceResult } from '../report.ts';
import { formatSource, isUrl } from '../sources/url.ts';

export const REDACTED = '[redacted]';

function stringsIn(value: Value | undefined): string[] {
  if (value === undefined || value === null) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(stringsIn) : [String(value)];
}

/** Returns a function that removes a resource's sensitive values from text. */
export function redactor({ sensitive = [], parameters }: Resource): (text: string) => string {
  const secrets = sensitive
    .flatMap((name) => stringsIn(parameters[name]))
    .flatMap((secret) => (isUrl(secret) && URL.canParse(secret) ? [secret, formatSource(secret)] : secret))
    .filter((secret) => secret.trim() !== '')
    .sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
}

/** Redacts a result. Output and diffs are dropped whole, since they may hold a secret in pieces or in another form. */
export function redactResult(result: ResourceResult, resource: Resource): ResourceResult {
  const redact = redactor(resource);
  return {
    ...result,
    message: redact(result.message),
    output: result.output.length > 0 ? ['[output withheld, since the resource has sensitive values]'] : [],
    found: mapValues(result.found, (value) => (typeof value === 'string' ? redact(value) : value)),
    changes: result.changes.map(({ message }) => ({ message: redact(message) })),
    guards: result.guards.map((guard) => ({ ...guard, subject: redact(guard.subject) })),
    warnings: result.warnings.map(redact),
  };
}
