import { dirname } from 'node:path';
import type { Reference } from '../../model/catalog.ts';
import type { Has } from '../resource-type.ts';

/** The nearest resource that manages a folder above `path`. */
export function parentOf(path: string, has: Has): Reference[] {
  for (let below = path, title = dirname(path); title !== below; below = title, title = dirname(title)) {
    if (has({ type: 'file', title })) return [{ type: 'file', title }];
    if (has({ type: 'archive', title })) return [{ type: 'archive', title }];
  }
  return [];
}

/** What puts `path` in place: its own file resource, and any archive that it lies in. */
export function makersOf(path: string): Reference[] {
  const makers = [{ type: 'file', title: path }];
  for (let title = path; title !== '/'; title = dirname(title)) makers.push({ type: 'archive', title });
  return makers;
}
