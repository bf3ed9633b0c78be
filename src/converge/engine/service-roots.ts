// Tracks the directories that a unit's service runs from, so that one is emptied only after the service has left it.
import { resolve } from 'node:path';
import { isWithin } from '../disk/paths.ts';
import type { Claim, Declaration } from '../inventory/records.ts';
import type { RunContext } from '../resource/run-context.ts';

/** Whether two claims cannot both hold without one changing what the other manages. */
export function isInTheWay({ path = '' }: Pick<Claim, 'path'>, claim: Claim): boolean {
  if (claim.path === undefined) return false;
  return isWithin(path, claim.path) || (claim.covers !== 'directory' && isWithin(claim.path, path));
}

function holdsService(directory: string, { unit }: RunContext): boolean {
  return unit?.servicePaths?.some((path) => isWithin(directory, path)) ?? false;
}

/** The archives and copied directories that this run's service uses, and its directories in the unit. Deepest first. */
export function serviceRootsOf(claims: Claim[], context: RunContext): string[] {
  const directories = (context.unit?.servicePaths ?? [])
    .filter((path) => path.endsWith('/'))
    .map((path) => resolve(path))
    .filter((path) => path !== context.unit?.dir && context.isInUnit(path));
  const trees = claims
    .flatMap(({ covers, path }) => (path && (covers === 'archive' || covers === 'tree') ? [path] : []))
    .filter((path) => holdsService(path, context));
  return [...directories, ...trees].sort((a, b) => b.length - a.length);
}

/** Whether the running service may still be using a dropped claim, in a directory for which this run has no use. */
export function isLeftByService({ serviceRoot }: Declaration, claims: Claim[], context: RunContext): boolean {
  if (serviceRoot === undefined || !context.unit?.isServiceReady || holdsService(serviceRoot, context)) return false;
  return !claims.some((claim) => isInTheWay({ path: serviceRoot }, claim));
}
