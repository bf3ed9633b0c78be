import { basename } from 'node:path';

/** The name of `path` in its parent directory. The root has no parent, so it is `.` in itself. */
export function entryName(path: string): string {
  return basename(path) || '.';
}

/** Whether `path` is `directory` or lies below it. Both must be absolute and normalised. */
export function isWithin(directory: string, path: string): boolean {
  return path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`);
}
