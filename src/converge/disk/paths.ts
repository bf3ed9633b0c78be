import { basename } from 'node:path';

/** The name of `path` in its parent folder. The root has no parent, so it is `.` in itself. */
export function entryName(path: string): string {
  return basename(path) || '.';
}

/** Whether `path` is `folder` or lies below it. Both must be absolute and normalised. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}
