// Any command of a unit can write a secret from its environment to a file, with whatever mode it likes.
import { chmodSync, statSync } from 'node:fs';
import { isRoot } from '../../system/processes/users.ts';
import type { RunContext } from '../resource/run-context.ts';

const OTHERS_BITS = 0o007;

/**
 * The names of the unit's variables that hold a secret. A service that starts as root may hand its work to a user that
 * billet does not know, and that must be able to read the unit's files, so such a unit has none.
 */
export function guardedVariables({ unit }: RunContext): string[] {
  if (!unit || (isRoot() && !unit.owner)) return [];
  const holding = Object.entries(unit.env).filter(([, value]) => unit.mask?.find(value).length);
  return holding.map(([name]) => name);
}

/** Closes the unit's directory to other users if it has a guarded variable, unless the catalog declares the directory. */
export function closeUnitDirectory(context: RunContext): void {
  const { unit } = context;
  if (!unit || context.managedPaths.has(unit.dir) || guardedVariables(context).length === 0) return;
  const { mode } = statSync(unit.dir);
  if (!(mode & OTHERS_BITS)) return;
  chmodSync(unit.dir, mode & 0o7777 & ~OTHERS_BITS);
  const advice = 'to keep it open, declare { file: ., mode: "0755" }';
  unit.note?.(`closed the unit's directory to other users, since its variables hold a secret; ${advice}`);
}
