import { join } from 'node:path';

/**
 * The path of a file in the running program's `dist/`, or in the controller's copy of it.
 * The build puts the chunks of the command and of the controller one level below that directory.
 */
export function distPath(name: string): string {
  return join(__dirname, '..', name);
}
