// What the store holds. These are stored as JSON, so a change to one needs a migration.
import type { Blueprint, Location, Relation } from '../model/blueprint.ts';
import type { Instance } from '../model/instance.ts';
import type { Operation, Task } from '../model/operation.ts';
import type { Counters } from '../model/plan.ts';
import type { UnitReport } from '../model/unit.ts';
import type { Value } from '../model/value.ts';

export interface DeploymentRecord {
  /** Its name. */
  id: string;
  location: Location;
  /** The file that it was last deployed from. */
  origin: string;
  revision: number;
  relations: Relation[];
  counters: Counters;
  destroying: boolean;
  lastDeployFailed: boolean;
}

/** Never changed once written. */
export interface RevisionRecord {
  /** Its number. */
  id: string;
  blueprint: Blueprint;
  createdAt: number;
}

export interface ApplicationRecord {
  /** Its name. */
  id: string;
  /** Where new units find their definition. */
  revision: number;
  /** The unit that left the lists last. Consumers that require the application keep it while there is no other. */
  lastListed?: { unit: UnitRecord; machine: MachineRecord };
}

export interface MachineRecord {
  id: string;
  constraints: string;
  label?: string;
  zone?: string;
  /** In a location that lists its hosts, the one that it was allotted. */
  host?: string;
  /** Its host may be taken from another controller. */
  takeOver?: true;
  /** Goes into the create call, so that the provider can find the machine without having told its id. */
  token: string;
  releasing: boolean;
  /** If it cannot be released, it is given up on, and leaves a tombstone. */
  force?: true;
  instance?: Instance;
  /** Set before any unit is sent to the machine. */
  agent?: { pid: number; facts: Record<string, Value> };
  /** Why the last step failed. A refusal is tried again only by the next deploy. `tried` is unset until a retry fails. */
  trouble?: { message: string; since: number; tried?: number; refused: boolean };
}

/** A machine that may still exist although its row is gone. It outlives its deployment. */
export interface TombstoneRecord {
  /** The machine's token. */
  id: string;
  deployment: string;
  location: Location;
  machine: MachineRecord;
  /** For a container: its host. */
  parent?: Instance;
  since: number;
}

export interface UnitRecord {
  /** Its name. */
  id: string;
  /** The random id by which its agent knows it. */
  uid: string;
  machine: string;
  slot: number;
  revision: number;
  stopped: boolean;
  restart: number;
  attempt: number;
  removing: boolean;
  /** Whether it is in its consumers' lists. */
  listed: boolean;
  report?: UnitReport;
  /** The sequence number of the last event taken from the agent. */
  lastEvent: number;
  /** Why its agent did not take the latest orders. */
  trouble?: string;
}

export interface SecretRecord {
  /** The input's name. */
  id: string;
  version: number;
  /** Encrypted, with a key that is not in the store. */
  sealed: string;
}

/** Keeps a blob for as long as the deployment lasts. */
export interface BlobUseRecord {
  /** The blob's hash. */
  id: string;
}

export interface OperationRecord extends Operation {
  /** What must settle for it to end; `all` includes what is added meanwhile. None for a job, which ends by itself. */
  scope?: 'all' | { machines: string[]; units: string[] };
  /** The machines that it asked for, which a cancel may give back. */
  addedMachines: string[];
}

export interface TaskRecord {
  /** The operation's id and the task's name. */
  id: string;
  operation: string;
  task: Task;
}

export interface Records {
  deployments: DeploymentRecord;
  revisions: RevisionRecord;
  applications: ApplicationRecord;
  machines: MachineRecord;
  tombstones: TombstoneRecord;
  units: UnitRecord;
  secrets: SecretRecord;
  blob_uses: BlobUseRecord;
  operations: OperationRecord;
  tasks: TaskRecord;
}

export type Table = keyof Records;

/** One record's change. With no `after` it is deleted. */
export type Write = { [T in Table]: { table: T; id: string; before?: Records[T]; after?: Records[T] } }[Table];
