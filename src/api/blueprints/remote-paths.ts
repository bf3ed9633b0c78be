// The controller opens the paths in a location and in `image-id`, so a caller from elsewhere may not choose one.
import { blueprintAt, recordOf } from '../../controller/lookup.ts';
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import { parseConstraints } from '../../model/machines/constraints.ts';
import { isRecord, type Value } from '../../model/value.ts';
import type { View } from '../../store/state/transaction.ts';

/** Each as `key: path`. The reader has made every path whole. */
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

/** Gives the blueprint that may be used. The paths on record were chosen on the controller's own host, and may stay. */
export async function checkRemotePaths(sent: Blueprint, records: View): Promise<Blueprint> {
  const blueprint = { ...sent, location: (await import('./inline-blueprint.ts')).reread(sent.location) };
  const record = recordOf(records);
  const allowed = new Set(record && pathsOf({ ...blueprintAt(records, record.revision), location: record.location }));
  const chosen = pathsOf(blueprint).find((path) => !allowed.has(path));
  if (!chosen) return blueprint;
  const why = 'a request over TCP cannot name a path on the controller';
  const instead = chosen.startsWith('identity') ? "name the key in the controller's ~/.ssh/config" : 'leave it out';
  throw new BilletError('forbidden', `cannot use "${chosen}": ${why}; ${instead}, or deploy from that host once`);
}
