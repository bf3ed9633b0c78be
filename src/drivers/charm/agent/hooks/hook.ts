import type { CharmSpec } from '../../../../model/blueprint/charm.ts';
import type { Value } from '../../../../model/value.ts';
import type { CharmState } from '../state.ts';

/** A hook that is due, with the changes that it makes to the unit's state. */
export interface Hook {
  name: string;
  relation?: { id: string; unit?: string; departing?: string };
  secret?: { id: string; label?: string; revision?: number };
  /**
   * Changes the state before the hook runs, and is stored first, so that a hook that fails or is cut short is run
   * again.
   */
  begin?(state: CharmState): void;
  /** Changes the state to what the hook sees. This is stored only if the hook succeeds. */
  apply(state: CharmState): void;
  /** After success, drops state that only the hook itself still needed. */
  finish?(state: CharmState): void;
}

/** What a charm's hooks work towards: the unit's assignment, with the boot id and the time. */
export interface Wanted {
  unit: string;
  address: string;
  options: Record<string, Value>;
  spec: CharmSpec;
  stopped: boolean;
  paused: boolean;
  restart: number;
  boot: string;
  now: number;
}
