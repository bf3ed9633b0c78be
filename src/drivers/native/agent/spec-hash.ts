// Tells whether a unit that has converged to one spec needs to converge again for another.
import { createHash } from 'node:crypto';
import type { Resource } from '../../../model/catalog/catalog.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { canonical, same } from '../../../model/value.ts';

export function hashOf(value: unknown): string {
  return createHash('sha256').update(canonical(value)).digest('hex');
}

/**
 * Removes the marks that say that a resource holds a secret. Assignments stored by 0.1.0 mark a file with the mode
 * 0600.
 */
function unmarked({ holdsSecret: _, ...resource }: Resource): Resource {
  const { mode, ...parameters } = resource.parameters;
  return mode === '0600' ? { ...resource, parameters } : resource;
}

function withoutMarks(marked: UnitSpec): unknown {
  const { secrets: _secrets, restartKey: _key, installTemplate: _template, workload, ...spec } = marked;
  return { ...spec, workload: workload && { ...workload, resources: workload.resources.map(unmarked) } };
}

/**
 * Whether two specs differ at most in what the controller notes about their content, such as what is secret. An upgrade
 * of billet changes that. It is no reason to converge again, which would run every `exec` without a guard and restart
 * the service that it notifies. The next repair makes the files private.
 */
export function differOnlyInMarks(a: UnitSpec, b: UnitSpec): boolean {
  return a.revision === b.revision && same(withoutMarks(a), withoutMarks(b));
}
