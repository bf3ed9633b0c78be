import { own } from '../../../../model/value.ts';
import type { BuiltIn } from '../../evaluate/scope.ts';
import type { Functions } from '../define.ts';
import { CATALOG } from './catalog.ts';
import { CHECKS } from './checks.ts';
import { COLLECTIONS } from './collections.ts';
import { DATA } from './data.ts';
import { STRINGS } from './strings.ts';

/** The functions of puppetlabs-stdlib that billet implements. */
export const STDLIB: Functions = { ...CATALOG, ...CHECKS, ...COLLECTIONS, ...DATA, ...STRINGS };

/** Releases of stdlib differ in which names they put under `stdlib::`, so each answers to both. */
export function findInStdlib(name: string): BuiltIn | undefined {
  return own(STDLIB, name.replace(/^stdlib::/, ''));
}
