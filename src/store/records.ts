// The records that the store holds. They are stored as JSON, so a change to one needs a migration.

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
  /** The revision that is wanted. After a rollback it is not the latest. */
  revision: number;
  /** The highest number given to a revision. */
  lastRevision: number;
  /** The revisions that have run, in the order in which they last became good. */
  goodRevisions: number[];
  /** There is at most one, since a newer deploy takes over from the last. */
  rollout?: RolloutRecord;
  /** By name: the version of each secret's value that the next deploy keeps. */
  secrets: Record<string, number>;
  relations: Relation[];
  /** The numbers by which charms know their relations, peer relations included. */
  relationNumbers?: { next: number; given: Record<string, number> };
  counters: Counters;
  destroying: boolean;
  lastDeployFailed: boolean;
  /** It was deployed with forwarded cloud credentials, and waits for them to be forwarded again after a restart. */
  needsCredentials?: boolean;
  /** A person has paused it. A rollout that pauses itself says so in its own record. */
  paused?: true;
  /** When units were last replaced, to limit the rate. */
  healedAt: number[];
}

/**
 * The move to the deployment's revision, from the deploy or rollback that asks for it until it has succeeded or has
 * gone back. Only controller/transitions/rollout/ writes it.
 */
export interface RolloutRecord {
  /** `running` and `rolling-back` have an operation. `failed` and `canary` are paused, and wait for a person. */
  state: 'running' | 'rolling-back' | 'failed' | 'canary';
  operation?: string;
  /** Why it is paused. */
  message?: string;
  /** What the deployment had before, and goes back to. The revision is 0 before the first deploy. */
  from: { revision: number; secrets: Record<string, number> };
  /** The applications that it changes or adds, by name. */
  applications: Record<string, RolloutApplication>;
  /** The units that were failing when its operation began, and so are not held against the revision. */
  failingBefore: string[];
  /** The other applications whose services it has restarted or reloaded, through their relations. */
  affected?: string[];
  /** The first crash of a service that it has changed or affected. */
  crash?: { unit: string; message: string; output?: string[] };
}

export interface RolloutApplication {
  /** The revision that it goes back to. None if it has never run. */
  from?: number;
  /** How many units may change until a person promotes them. */
  canary?: number;
}

/** Never changed once written. */
export interface RevisionRecord {
  /** Its number. */
  id: string;
  blueprint: Blueprint;
  createdAt: number;
  /** The revision that was wanted when it was made, unless that is the one numbered before it. */
  previous?: number;
  /** A rollback made it: from the revision `to`, or from that revision's definition of one application. */
  rollback?: { to: number; application?: string };
  /** A placeholder, made after a restore for units of an application that the backup did not have. */
  placeholder?: true;
}

export interface ApplicationRecord {
  /** Its name. */
  id: string;
  /** New units start at this revision, and a rollout moves the others to it. */
  revision: number;
  /** The last revision at which its units were ready, and stayed so for `stable-for` if they restarted. */
  good?: number;
  /** The last revision whose preconditions (`after` and the migration) were met, so that any unit may start it. */
  preconditionsMet?: number;
  /**
   * The unit that runs the `migrate` hook, and the revision that it is for. The hook begins only once `running` is set.
   */
  migration?: { unit: string; revision: number; running?: true; done: boolean };
  /** A migration has begun that no good revision covers yet, so only a person may go back to older code. */
  migrated?: true;
  /** None of its units is removed or displaced without `--delete-data`. Only an explicit deploy ends this. */
  protected?: true;
  /** The count that scaling last chose, which a redeploy keeps. */
  scaledTo?: number;
  /** When scaling's cool-down began. */
  scaledAt?: number;
  /** The unit that left its endpoints last. Consumers that require the application keep it while there is no other. */
  lastEndpoint?: { unit: UnitRecord; machine: MachineRecord };
  /** A charm's leader. Each new leader begins a term. */
  leader?: { unit: string; term: number };
  /** What a charm's leaders have written, sealed. */
  charmData?: string;
}

/** A request to a cloud for one resource. See `CreateRecord` in providers/provider.ts. */
export interface CreateRequestRecord {
  account: string;
  /** The token of the resources that the deployment's machines share, such as a key pair. */
  sharedToken: string;
  /** The provider's checkpoint. */
  checkpoint: { instance?: string; [name: string]: Value | undefined };
  /** A call ended with no answer, so it may still be on its way. */
  interrupted?: true;
  /**
   * The cloud has rejected the request (`refused`), or its token has expired (`spent`). What it made is being released.
   */
  rejection?: { outcome: 'refused' | 'spent'; reason: string };
  /** This resource is taking the shared ones with it, so no other may take that shared token. */
  last?: true;
  /** The location's `ssh-from`, as the shared firewall last had it. It is empty while that is not known. */
  sshFrom?: string[];
  /** The ports that are open, or since when they are being changed, and the last failure to change them. */
  firewall?: { ports?: number[]; since?: number; failure?: { message: string; tried: number; transient: boolean } };
}

/** Anything that a provider creates, and that must not leak. */
export interface ResourceRecord<Created = { id: string }> {
  id: string;
  /** Goes into the create call, so that the provider can find the resource even if its id never arrived. */
  token: string;
  releasing: boolean;
  /** If it cannot be released, it is abandoned, and leaves a tombstone. */
  force?: true;
  /** In a location that lists its hosts, the host that the plan allocated. */
  host?: string;
  /** For a resource in a cloud: its request, from before the first call that creates anything. */
  createRequest?: CreateRequestRecord;
  /** It was still to be created when the lease changed hands, so the last holder may yet ask for it. */
  inherited?: true;
  /** What the provider created. */
  instance?: Created;
  /**
   * The last error. `refused`: the provider rejected the request, so only a new deploy retries it. `transient`: it may
   * pass by itself, so operations keep waiting. `tried`: when the failed attempt began.
   */
  lastError?: { message: string; since: number; tried?: number; refused: boolean; transient?: boolean };
}

export interface MachineRecord extends ResourceRecord<Instance> {
  constraints: string;
  label?: string;
  zone?: string;
  /** Its host may be taken from another controller. */
  takeOver?: true;
  /** Its cloud says that it has been terminated. The next deploy replaces it. */
  terminated?: true;
  /** Set before any unit is sent to the machine. */
  agent?: { pid: number; facts: Record<string, Value> };
}

/** The tables whose records are resources. controller/provisioning/resource-kinds.ts says how each is created. */
export const RESOURCE_TABLES = ['machines'] as const;
export type ResourceTable = (typeof RESOURCE_TABLES)[number];
export type Resource = Records[ResourceTable];

/** A resource that may still exist although its record is gone. A tombstone outlives its deployment. */
export interface TombstoneRecord {
  /** The resource's token. */
  id: string;
  deployment: string;
  location: Location;
  needsCredentials?: boolean;
  kind: ResourceTable;
  resource: Resource;
  /** The resource was not abandoned, but released. Its token is swept in case a request arrives late. */
  released?: true;
  /** The machine that the resource is inside, as for a container. */
  parent?: Instance;
  since: number;
  /** Why the last attempt to release it failed. */
  lastError?: string;
}

/** Only controller/transitions/unit.ts writes these. `lifecycleOf` names the state that the flags stand for. */
export interface UnitRecord {
  /** Its name. */
  id: string;
  /** The random id by which its agent knows it. */
  uid: string;
  machine: string;
  slot: number;
  /** For a subordinate: the unit that it is beside. The planner does not see subordinates. */
  principal?: string;
  /** The numbers chosen for its ports that are written as `8080+`. */
  ports?: Record<string, number>;
  /** Its agent has yet to say whether something else listens on those numbers, so no template may see them. */
  portsTentative?: true;

  // What is wanted

  revision: number;
  /** How many restarts were asked for, and how many of them a batch has let through to the agent. */
  restartsAsked: number;
  restart: number;
  /** Raised to have a failed converge run tried again. */
  attempt: number;

  // The lifecycle

  stopped: boolean;
  removing: boolean;
  /** It has a place in its application's batch. Its change is sent once it has been drained. */
  batchStep?: 'draining' | 'updating';
  /** It is out of service for a planned stop, which may go ahead once this is done. */
  drain?: { deadline: number; done: boolean };
  /** It is in service: among its consumers' endpoints. */
  inService: boolean;
  /**
   * How its service has taken the last change of revision. `starts` is its report's count from before the change. A
   * service that restarted or reloaded, and is ready, must stay so until `deadline`.
   */
  watch?: { starts: number; deadline?: number; result?: 'stable' | 'not-needed' };
  /** It has changed revision since the restored backup, and is left alone until a revision after `until` is deployed. */
  newerThanStore?: { until: number };
  /** Its record comes from a backup, and its agent has not reported since. */
  restored?: true;
  /**
   * While it runs a migration: the applications that the hook may use, whose services are kept up meanwhile. They are
   * recorded here because the unit outlives its application and its relations.
   */
  migrationUses?: { revision: number; applications: string[] };

  // What has been observed

  report?: Omit<UnitReport, 'exports' | 'exportSecrets' | 'published'>;
  /** It has been ready at least once, so its directory may hold data. */
  hasRun?: true;
  /** What its export commands printed. It is sealed, since they may print secrets. */
  exports?: string;
  /** The parts of `exports` that are secret, as a sealed list. */
  exportSecrets?: string;
  /** What its charm's hooks have written, sealed. */
  charmData?: string;
  /** The sequence number of the last event that was taken from the agent. */
  lastEvent: number;
  /** Since when it has been failed or lost, in an application that heals. */
  unhealthySince?: number;
  /** Why its agent did not take its latest assignment, or could not remove it. */
  lastError?: string;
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
  /** The tasks whose failure is not its own, since they were failing before and it does not change them. */
  excused?: string[];
  /** Why its rollout has failed. It is only waiting for the units to settle. */
  failure?: string;
  /** A deploy that waits for `resume`, and has changed nothing yet. */
  queued?: Submission;
}

/** What a deploy or a rollback asks for. */
export interface Submission {
  revision: number;
  options: DeployOptions;
  /** The versions of its secrets. */
  secrets: Record<string, number>;
  /** The applications whose protection it ends. A rollback has none. */
  unprotects?: string[];
  /** The only application that a rollback takes back. */
  application?: string;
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
