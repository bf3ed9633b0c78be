// For paths that are already absolute and plain. node:path would check that again, letter by letter.
import type { Reference } from '../../model/catalog/catalog.ts';
import type { Has } from '../resource/resource-type.ts';

export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/')) || '/';
}

/** The root is `.` in itself. */
export function lastName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1) || '.';
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}

/** The nearest resource that manages a folder above `path`. */
export function parentOf(path: string, has: Has): Reference[] {
  if (path === '/') return [];
  const title = folderOf(path);
  if (has({ type: 'file', title })) return [{ type: 'file', title }];
  return has({ type: 'archive', title }) ? [{ type: 'archive', title }] : parentOf(title, has);
}

/** What puts `path` in place: its own file or concat resource, and any archive that it lies in. */
export function makersOf(path: string): Reference[] {
  const makers = ['file', 'concat', 'concat_file'].map((type) => ({ type, title: path }));
  for (let title = path; title !== '/'; title = folderOf(title)) makers.push({ type: 'archive', title });
  return makers;
}
