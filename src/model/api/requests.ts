// The API's requests and responses.
import type { Blueprint, Location } from '../blueprint/blueprint.ts';
import type { StoredSource } from '../blueprint/source.ts';
import type { Problem } from '../errors.ts';
import type { Change, DroppedResource, Edit, Model, Plan } from '../plan/plan.ts';
import type { Value } from '../value.ts';
import type { Build } from './build.ts';

export interface ControllerInfo {
  pid: number;
  build: Build;
  /** The controller's TCP address, if it has one. */
  url?: string;
  /**
   * On PostgreSQL: this controller's name, and all the running controllers. The list is absent while the database is
   * unreachable.
   */
  name?: string;
  controllers?: { name: string; host: string; deployments: string[] }[];
}

interface Asked {
  /** The caller's name. The API fills it in. */
  by?: string;
}

/**
 * Approval for removals. `true` approves any; the token of a `ConfirmationRequired` approves exactly the removals that
 * it listed.
 */
export interface Consent extends Asked {
  approve?: true | string;
  deleteData?: boolean;
}

export interface DeployOptions extends Consent {
  mapMachines?: string;
  prune?: boolean;
  /** Use hosts that belong to another controller. */
  takeOver?: boolean;
  /** The `id` of a plan. The request is refused unless that plan still holds. */
  ifPlan?: string;
}

export interface DeployRequest extends DeployOptions {
  blueprint: Blueprint;
  secrets: Record<string, string>;
  /** The file's full path, which is only ever compared. */
  origin: string;
  namedByFile: boolean;
}

/** The file that a position in a ReadRequest's text names. */
export const INLINE_FILE = 'blueprint.yaml';

/** A blueprint as text, with no files beside it. */
export interface ReadRequest {
  text: string;
  name?: string;
  location?: string;
  inputs?: Record<string, Value>;
}

/** Can be sent on as a DeployRequest. */
export interface ReadAnswer extends Pick<DeployRequest, 'blueprint' | 'secrets' | 'origin' | 'namedByFile'> {
  warnings: Problem[];
}

export interface RollbackRequest extends DeployOptions {
  /** The revision to go back to. By default, the last good revision. */
  revision?: number;
  /** The only application to take back. */
  application?: string;
  /** Secrets get the values that they had at that revision. */
  withSecrets?: boolean;
}

export interface DestroyRequest extends Consent {
  /** Abandon the machines that cannot be reached. */
  force?: boolean;
}

export interface EditRequest extends Consent {
  edit: Exclude<Edit, { kind: 'replace' }>;
}

export interface ServicesRequest extends Asked {
  verb: 'stop' | 'start' | 'restart';
  /** Applications, units or machines. An empty list means the whole deployment. */
  targets: string[];
}

export type Job =
  { kind: 'run'; action: string; params: Record<string, Value> } | { kind: 'exec'; command: string[]; timeout: number };

export interface JobRequest extends Asked {
  target: string;
  job: Job;
  /** Nobody will read the output, so the job does not wait for a reader. */
  detach: boolean;
}

export interface Started {
  /** For a job: the units that it runs on. */
  units?: string[];
  operation: string;
  changes: Change[];
  warnings: string[];
}

/** Nothing was changed: the request removes things, and needs approval. */
export interface ConfirmationRequired {
  removals: Change[];
  token: string;
}

export interface PlanAnswer {
  /** Identifies the plan, with the state of the deployment that it was made for. */
  id: string;
  model: Model;
  plan: Plan;
  /** For each application that is updated: lines that begin with `+`, `-` or a space. */
  diffs?: Record<string, string[]>;
  /** The running units that would restart. */
  restarts?: string[];
  /** For each application: the resources that its units would stop declaring. */
  dropped?: Record<string, DroppedResource[]>;
  /** A deploy would be refused without `deleteData`. The plan's warnings say why. */
  needsDeleteData?: true;
}

export interface RollbackPlan extends PlanAnswer {
  /** The revision that it goes back to. */
  revision: number;
}

export interface RevisionSummary {
  revision: number;
  createdAt: number;
  current: boolean;
  /** Whether the revision has run, and stayed ready for `stable-for` where it restarted a service. */
  good: boolean;
  /** The applications that differ from the revision before. */
  changed: string[];
}

/** What a deployment keeps from one deploy to the next. */
export interface Settings {
  location: Location;
  inputs: Record<string, Value>;
  /** The names of the secret inputs that have a value. */
  secrets: string[];
  /** The files that the inputs may name, for a deploy from where they are not. */
  sources: StoredSource[];
}

export interface LogLines {
  unit: string;
  text: string;
  /** Why this unit's log could not be read. */
  error?: string;
}
