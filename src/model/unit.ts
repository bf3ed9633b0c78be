// What a controller tells an agent about a unit, and what it hears back.

import type { Task } from './api/operation.ts';
import type { UnitState } from './api/status.ts';
import type { CharmSpec, Published } from './blueprint/charm.ts';
import type { Ports, Workload } from './blueprint/workload.ts';
import type { Value } from './value.ts';

export interface UnitIdentity {
  /** Random, so that a name from another life of the deployment can never stand for this unit. */
  id: string;
  name: string;
  dir: string;
}

export interface UnitSpec {
  revision: number;
  address: string;
  sharesHost: boolean;
  ports: Ports;
  options: Record<string, Value>;
  /** A unit has one of these two, or neither for the built-in `ubuntu` charm, which does nothing. */
  workload?: Workload;
  charm?: CharmSpec;
  /** Differs between two specs if going from one to the other may restart the service. Empty with no service. */
  restartKey: string;
  /** Each form that a secret takes in it, to be hidden in output. */
  secrets: string[];
}

/** The part of a unit's orders that asks for no pass, and so is not in their digest. A report repeats it. */
export interface UnitFlags {
  /** No drift is repaired meanwhile. */
  paused: boolean;
  /** Its folder holds protected data, so a folder that is missing is a failure and is not made again. */
  protected?: boolean;
  /** The start of its migration is on record, so the `migrate` hook may begin. */
  mayMigrate?: boolean;
}

export function flagsOf(flags: UnitFlags | undefined): Required<UnitFlags> {
  return {
    paused: flags?.paused ?? false,
    protected: flags?.protected ?? false,
    mayMigrate: flags?.mayMigrate ?? false,
  };
}

/** Equal for a unit's orders and its report once the agent has those orders, flags included. */
export function versionOf(orders: UnitFlags & { digest: string }): string {
  return [orders.digest, ...Object.values(flagsOf(orders))].join(' ');
}

export interface Assignment extends UnitIdentity, UnitFlags {
  /** Equal for equal orders. */
  digest: string;
  /** Without one, the agent keeps the spec that it has. */
  spec?: UnitSpec;
  stopped: boolean;
  /** Raised to have the service restarted. */
  restart: number;
  /** Raised to have a failure tried again. */
  attempt: number;
  /** This unit is the one to run the `migrate` hook of its spec's revision. */
  migrate: boolean;
}

/** Something that the agent did unasked. */
export interface UnitEvent {
  sequence: number;
  kind: 'recover' | 'repair' | 'run';
  task: Task;
}

export interface UnitReport extends UnitFlags {
  id: string;
  name: string;
  /** Of the latest orders. */
  digest: string;
  stopped: boolean;
  restart: number;
  revision: number;
  restartKey: string;
  /** The last revision whose `migrate` hook it ran. */
  migrated?: number;
  /** The revision whose `migrate` hook it is running, or is waiting for `mayMigrate` to run. */
  migrating?: number;
  /** Whether it has ever been ready. */
  hasRun?: boolean;
  /** Still carrying out those orders. */
  busy: boolean;
  state: Extract<UnitState, 'installing' | 'waiting' | 'starting' | 'ready' | 'stopping' | 'stopped' | 'failed'>;
  message: string;
  output: string[];
  /** Whether its consumers should be told of it. */
  serving: boolean;
  pid?: number;
  restarts: number;
  /** The values of the exports that are commands. */
  exports: Record<string, string>;
  /** The parts of those values that are among the unit's secrets. */
  exportSecrets?: string[];
  /** A charm's: the ports that it has opened, its workload's version, and what its hooks have written. */
  ports?: Ports;
  version?: string;
  published?: Published;
  /** A subordinate's, for a store that was restored from before it was made. */
  principal?: string;
  /** Those taken for the latest orders. */
  steps: Task[];
}
