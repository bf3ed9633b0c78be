// What the store holds. These are stored as JSON, so a change to one needs a migration.

import type { Operation, Task } from '../model/api/operation.ts';
import type { DeployOptions } from '../model/api/requests.ts';
import type { Blueprint, Location, Relation } from '../model/blueprint/blueprint.ts';
import type { Instance } from '../model/machines/instance.ts';
import type { Counters } from '../model/plan/plan.ts';
import type { UnitReport } from '../model/unit.ts';
import type { Value } from '../model/value.ts';

export interface DeploymentRecord {
  /** Its name. */
  id: string;
  location: Location;
  /** The file that it was last deployed from. */
  origin: string;
  /** The one that is wanted. After a rollback it is not the latest. */
  revision: number;
  /** The highest number given to a revision. */
  lastRevision: number;
  /** Those that were rolled out whole. The last is where a failed rollout goes back to. */
  goodRevisions: number[];
  relations: Relation[];
  /** Those that charms know their relations by, peer relations included. */
  relationNumbers?: { next: number; given: Record<string, number> };
  counters: Counters;
  destroying: boolean;
  lastDeployFailed: boolean;
  /** It was deployed with a cloud's credential variables, and waits for them after a restart. */
  borrows?: boolean;
  /** A pause that a failure caused is lifted by the next deploy; a person's is not. */
  paused?: { by: 'person' | 'failure'; message: string };
  /** When units were last replaced, to limit the rate. */
  healedAt: number[];
}

/** Never changed once written. */
export interface RevisionRecord {
  /** Its number. */
  id: string;
  blueprint: Blueprint;
  createdAt: number;
  /** Made after a restore, for units of an application that the backup did not have. */
  standIn?: true;
}

export interface ApplicationRecord {
  /** Its name. */
  id: string;
  /** New units start at this, and the others move to it in turn. */
  revision: number;
  /** The last revision at which all its units were ready. While that is another, its rollout is on trial. */
  good?: number;
  /** The last revision whose `after` and `migrate` were satisfied, so that any unit may start it. */
  cleared?: number;
  /** The unit that runs the `migrate` hook, and the revision that it is for. The hook begins only once it is `running`. */
  migration?: { unit: string; revision: number; running?: true; done: boolean };
  /** A migration has begun that no good revision covers yet, so only a person may go back to older code. */
  migrated?: true;
  /** None of its units is removed or displaced without `--delete-data`. Only an explicit deploy ends this. */
  protected?: true;
  /** The count that scaling last chose, which a redeploy keeps. */
  scaledTo?: number;
  /** When the cool-down began. */
  scaledAt?: number;
  /** The unit that left the lists last. Consumers that require the application keep it while there is no other. */
  lastListed?: { unit: UnitRecord; machine: MachineRecord };
  /** A charm's. Each new leader begins a term. */
  leader?: { unit: string; term: number };
  /** What its leaders have written. Sealed. */
  holdings?: string;
}

/** A cloud's answer that ends an attempt. */
export interface Verdict {
  outcome: 'refused' | 'spent';
  reason: string;
}

/** See `CreateRecord` in providers/provider.ts. */
export interface AttemptRecord {
  account: string;
  fleet: string;
  notes: { instance?: string; [name: string]: Value | undefined };
  /** A step ended with no answer, so one of its requests may still be on its way. */
  interrupted?: true;
  /** What it has made is being given back. */
  verdict?: Verdict;
  /** It is taking the fleet's things with it, so no machine may join that fleet. */
  last?: true;
  /** The location's `ssh-from`, as the fleet's firewall last had it. It is empty while that is not known. */
  sshFrom?: string[];
  /** The ports that are open, or since when they are being changed. */
  firewall?: { ports?: number[]; since?: number; failure?: { message: string; tried: number; passing: boolean } };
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
  /** For a host in a cloud, from before the first request that makes anything. */
  attempt?: AttemptRecord;
  /** A container that was still to be made when its lease changed hands, so the last holder may yet ask for it. */
  inherited?: true;
  instance?: Instance;
  /** Its cloud says that it has been deleted. The next deploy replaces it. */
  gone?: true;
  /** Set before any unit is sent to the machine. */
  agent?: { pid: number; facts: Record<string, Value> };
  /** Why the last step failed. A refusal is tried again only by the next deploy. `tried` is when it began. An operation waits out one that is `passing`. */
  trouble?: { message: string; since: number; tried?: number; refused: boolean; passing?: boolean };
}

/** A machine that may still exist although its row is gone. It outlives its deployment. */
export interface TombstoneRecord {
  /** The machine's token. */
  id: string;
  deployment: string;
  location: Location;
  borrows?: boolean;
  machine: MachineRecord;
  /** Not given up on, but released. It is watched in case a request arrives late. */
  released?: true;
  /** For a container: its host. */
  parent?: Instance;
  since: number;
  /** Why the last attempt to release it failed. */
  obstacle?: string;
}

export interface UnitRecord {
  /** Its name. */
  id: string;
  /** The random id by which its agent knows it. */
  uid: string;
  machine: string;
  slot: number;
  revision: number;
  /** The numbers chosen for its ports that are written as `8080+`. */
  ports?: Record<string, number>;
  /** Its agent has yet to say whether something else listens on those, so no template may see them. */
  portsTentative?: true;
  stopped: boolean;
  /** Follows `restartsAsked` in its turn. */
  restart: number;
  restartsAsked: number;
  attempt: number;
  /** It counts against its application's batch. Its change is sent once it has been drained. */
  turn?: 'draining' | 'changing';
  /** It is out of the lists for a planned stop, which may go ahead once this is done. */
  drain?: { deadline: number; done: boolean };
  /** Since when it has been failed or lost, in an application that heals. */
  unwellSince?: number;
  /** It runs something newer than the restored store knows, and is left alone until the next deploy. */
  ahead?: true;
  /** It has been ready at least once, so its folder may hold data. */
  hasRun?: true;
  removing: boolean;
  /** Whether it is in its consumers' lists. */
  listed: boolean;
  report?: Omit<UnitReport, 'exports' | 'exportSecrets' | 'published'>;
  /** What its export commands printed. Sealed, since they may print secrets. */
  exports?: string;
  /** The parts of `exports` that are secret, as a sealed list. */
  exportSecrets?: string;
  /** What its charm's hooks have written. Sealed. */
  holdings?: string;
  /** For a subordinate: the unit that it is beside. The planner does not see it. */
  principal?: string;
  /** The sequence number of the last event taken from the agent. */
  lastEvent: number;
  /** Why its agent did not take the latest orders. */
  trouble?: string;
}

export interface SecretRecord {
  /** `NAME@VERSION`. Units keep the version that their revision names, so a new value rolls like any change. */
  id: string;
  name: string;
  version: number;
  /** Encrypted, with a key that is not in the store. */
  sealed: string;
}

/** Keeps a blob for as long as a revision of the deployment names it. */
interface BlobUseRecord {
  /** The blob's hash. */
  id: string;
}

export interface OperationRecord extends Operation {
  /** What must settle for it to end; `all` includes what is added meanwhile. None for a job, which ends by itself. */
  scope?: 'all' | { machines: string[]; units: string[]; applications?: string[] };
  /** The machines that it asked for, which a cancel may give back. */
  addedMachines: string[];
  /** It has failed, and is only waiting for the rollback to settle. */
  failure?: string;
  /** A deploy that waits for `resume`, and has changed nothing yet. */
  queued?: { revision: number; options: DeployOptions; unprotects?: string[] };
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
