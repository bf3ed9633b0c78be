// Tells whether a machine that matches one spec matches another.
import { createHash } from 'node:crypto';
import type { Resource } from '../../model/catalog/catalog.ts';
import type { UnitSpec } from '../../model/unit.ts';
import { canonical, same } from '../../model/value.ts';

export function hashOf(spec: UnitSpec): string {
  return createHash('sha256').update(canonical(spec)).digest('hex');
}

/** Stored orders may say that a file holds a secret by giving it the mode 0600. */
function unmarked({ holdsSecret: _, ...resource }: Resource): Resource {
  const { mode, ...parameters } = resource.parameters;
  return mode === '0600' ? { ...resource, parameters } : resource;
}

function withoutMarks({ secrets: _, workload, ...spec }: UnitSpec): unknown {
  return { ...spec, workload: workload && { ...workload, resources: workload.resources.map(unmarked) } };
}

/**
 * Whether two specs differ at most in what they call secret. That is no reason to converge again, which would run
 * every `exec` without a guard and restart the service that it notifies. The next repair makes their files private.
 */
export function asksTheSame(a: UnitSpec, b: UnitSpec): boolean {
  return a.revision === b.revision && same(withoutMarks(a), withoutMarks(b));
}
