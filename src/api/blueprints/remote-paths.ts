// Refuses paths that a remote caller chose, in a location or in `image-id`, since the controller would open them.
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { parseConstraints } from '../../model/machines/constraints.ts';
import { isRecord, type Value } from '../../model/value.ts';

/** Lists the paths in a value, each as `key: path`. The reader has made every path absolute. */
function pathsIn(value: Value | undefined, key = ''): string[] {
  if (typeof value === 'string') return /^[/~]/.test(value) ? [`${key}: ${value}`] : [];
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, key));
  return isRecord(value) ? Object.entries(value).flatMap(([name, item]) => pathsIn(item as Value, name)) : [];
}

function pathsOf({ location, machines, applications }: Blueprint): string[] {
  const constrained = [...Object.values(machines), ...Object.values(applications)];
  return [
    ...pathsIn(location),
    ...constrained.flatMap(({ constraints }) => pathsIn(parseConstraints(constraints)['image-id'], 'image-id')),
  ];
}

/**
 * Returns the blueprint with its location checked. Paths already on record are allowed, since they were chosen on the
 * controller's own host.
 */
export async function checkRemotePaths(sent: Blueprint, recorded: Blueprint | undefined): Promise<Blueprint> {
  const { checkLocation } = await import('./inline-blueprint.ts');
  const blueprint = { ...sent, location: await checkLocation(sent.location) };
  const allowed = new Set(recorded && pathsOf(recorded));
  const chosen = pathsOf(blueprint).find((path) => !allowed.has(path));
  if (!chosen) return blueprint;
  const why = 'a request over TCP cannot name a path on the controller';
  const instead = chosen.startsWith('identity') ? "name the key in the controller's ~/.ssh/config" : 'leave it out';
  throw new BilletError('forbidden', `cannot use "${chosen}": ${why}; ${instead}, or deploy from that host once`);
}
