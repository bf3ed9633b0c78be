import type { UnitKind } from '../agent/unit.ts';
import { charmKind } from './charm/agent/kind.ts';
import { nativeKind } from './native/agent/kind.ts';

/**
 * The kinds of unit that an agent can run. The first that owns a spec runs it, and `nativeKind` owns all that are left.
 */
export const UNIT_KINDS: UnitKind[] = [charmKind, nativeKind];
