// All that a decision may read.
import type { Drivers } from '../../drivers/driver.ts';
import type { Task } from '../../model/api/operation.ts';
import type { MachineState, UnitState } from '../../model/api/status.ts';
import type { Vault } from '../../model/vault.ts';
import type { LocationRegistry } from '../../providers/traits.ts';
import type { MachineRecord, UnitRecord } from '../../store/records.ts';
import type { ReadonlyCollection } from '../../store/state/collection.ts';
import type { View } from '../../store/state/transaction.ts';

/** The part of the controller's environment that does no I/O. */
export interface DecisionEnv {
  clock: { now(): number };
  /** That many random bytes, in hex. */
  random(bytes: number): string;
  vault: Vault;
  drivers: Drivers;
  locationTypes: LocationRegistry;
}

/** What is known of the agents. It is in memory only. */
export interface Agents {
  isConnected(machine: string): boolean;
  /** True while the machine's records are from before this controller started, and no connection has been tried. */
  isUncontacted(machine: string): boolean;
  hasUncontacted(): boolean;
  /** The version that the connected agent last took of a unit's assignment (by `uid`), or of the network. */
  delivered(machine: string, subject: string): string | undefined;
  /** By machine: why the store refused its latest reports. The machine's records are out of date meanwhile. */
  readonly unrecorded: ReadonlyCollection<{ machine: string; reason: string }>;
}

/** How far a machine or a unit is from what is wanted of it. Status and operations both read this. */
export interface Progress<State = string> {
  state: State;
  /** `busy` moves by itself. `blocked` cannot move until something else does. */
  phase: 'busy' | 'blocked' | 'done' | 'failed';
  message: string;
  /** A rollout has yet to give the unit a place in a batch. */
  awaitsBatch?: boolean;
  output?: string[];
  steps?: Task[];
}

export interface Summary<Record, State> {
  record: Record;
  progress: Progress<State>;
  /** It is being removed, and its machine or one of its containers cannot be reached. */
  isStuck: boolean;
}

export type MachineSummary = Summary<MachineRecord, MachineState>;

export interface UnitSummary extends Summary<UnitRecord, UnitState> {
  application: string;
  /** It is at its application's revision. */
  isCurrent: boolean;
  /** A new revision or a restart has yet to reach it. */
  isBehind: boolean;
  /** Its new spec may restart its service, so the spec is held back until the unit is in a batch. */
  isHeld: boolean;
  isConnected: boolean;
}

/** One deployment's committed records, with what follows from them and what is known of its agents. */
export interface State extends View {
  readonly env: DecisionEnv;
  readonly agents: Agents;
  /** These are updated in the same step as the records, so nothing looks settled while a change is on its way. */
  readonly units: ReadonlyCollection<UnitSummary>;
  readonly machines: ReadonlyCollection<MachineSummary>;
}
