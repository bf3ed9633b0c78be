// A check of stored JSON that is small enough for the agent, which has no schema library.
import { isRecord } from '../../model/value.ts';

/**
 * `[shape]` is a list of items of that shape. An object may have extra keys, and may lack a key whose name here ends in
 * `?`.
 */
export type Shape = 'string' | 'number' | 'boolean' | [Shape] | { [key: string]: Shape };

export function hasShape(value: unknown, shape: Shape): boolean {
  if (typeof shape === 'string') return typeof value === shape;
  if (Array.isArray(shape)) return Array.isArray(value) && value.every((item) => hasShape(item, shape[0]));
  if (!isRecord(value)) return false;
  return Object.entries(shape).every(([key, inner]) => {
    if (!key.endsWith('?')) return hasShape(value[key], inner);
    const optional = value[key.slice(0, -1)];
    return optional === undefined || hasShape(optional, inner);
  });
}
