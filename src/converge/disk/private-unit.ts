// Any command of a unit can write a secret from its environment to a file, with whatever mode it likes.
import { chmodSync, statSync } from 'node:fs';
import { isRoot } from '../../system/processes/users.ts';
import type { RunContext } from '../resource/run-context.ts';

const OTHERS_BITS = 0o007;

/** The names of the unit's variables that hold a secret. */
export function secretVariables({ unit }: RunContext): string[] {
  const holding = Object.entries(unit?.env ?? {}).filter(([, value]) => unit?.mask?.find(value).length);
  return holding.map(([name]) => name);
}

/**
 * Closes the unit's directory to other users if its environment holds a secret, unless the catalog declares the
 * directory. A service that starts as root may hand its work to a user that billet does not know, so its directory
 * stays open.
 */
export function closeUnitDirectory(context: RunContext): void {
  const { unit } = context;
  if (!unit || (isRoot() && !unit.owner) || context.managedPaths.has(unit.dir)) return;
  if (secretVariables(context).length === 0) return;
  const { mode } = statSync(unit.dir);
  if (mode & OTHERS_BITS) chmodSync(unit.dir, mode & 0o7777 & ~OTHERS_BITS);
}
