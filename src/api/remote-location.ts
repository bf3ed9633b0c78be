// A location's paths are opened by the controller, so a caller from elsewhere may not choose one.
import type { Location } from '../model/blueprint.ts';
import { BilletError } from '../model/errors.ts';
import { isRecord, type Value } from '../model/value.ts';

/** Each as `key: path`. The reader has made every path whole. */
function pathsIn(value: Value | undefined, key = ''): string[] {
  if (typeof value === 'string') return /^[/~]/.test(value) ? [`${key}: ${value}`] : [];
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, key));
  return isRecord(value) ? Object.entries(value).flatMap(([name, item]) => pathsIn(item as Value, name)) : [];
}

/** Those in `recorded` were chosen on the controller's own host, and may stay. */
export async function checkRemoteLocation(location: Location, recorded: Location | undefined): Promise<Location> {
  const read = (await import('./pasted.ts')).reread(location);
  const allowed = new Set(pathsIn(recorded));
  const [chosen] = pathsIn(read).filter((path) => !allowed.has(path));
  if (!chosen) return read;
  const why = 'a request over TCP cannot name a path on the controller';
  const advice =
    "leave it out (an SSH key can be named in the controller's ~/.ssh/config), or deploy from that host once";
  throw new BilletError('forbidden', `cannot use the location's "${chosen}": ${why}; ${advice}`);
}
