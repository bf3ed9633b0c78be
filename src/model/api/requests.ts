// What the API is asked, and what it answers.
import type { Blueprint, Location } from '../blueprint/blueprint.ts';
import type { Problem } from '../errors.ts';
import type { Change, Edit, Model, Plan } from '../plan/plan.ts';
import type { Value } from '../value.ts';
import type { Build } from './build.ts';

export interface ControllerInfo {
  pid: number;
  build: Build;
  /** Where it listens on TCP. */
  url?: string;
  /** On PostgreSQL: its own name, and all the controllers that it knows to be running. None while it is cut off. */
  name?: string;
  controllers?: { name: string; host: string; deployments: string[] }[];
}

interface Asked {
  /** The caller's name. The API fills it in. */
  by?: string;
}

/** `true` approves whatever would be removed; a question's token approves exactly what that question listed. */
export interface Consent extends Asked {
  approve?: true | string;
  deleteData?: boolean;
}

export interface DeployOptions extends Consent {
  mapMachines?: string;
  prune?: boolean;
  /** Use hosts that belong to another controller. */
  takeOver?: boolean;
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
  /** By default, the last good one. */
  revision?: number;
}

export interface DestroyRequest extends Consent {
  /** Give up on the machines that cannot be reached. */
  force?: boolean;
}

export interface EditRequest extends Consent {
  edit: Exclude<Edit, { kind: 'replace' }>;
}

export interface ServicesRequest extends Asked {
  verb: 'stop' | 'start' | 'restart';
  /** Applications, units or machines. None means all. */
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
  /** For a job: where it runs. */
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
  model: Model;
  plan: Plan;
  /** For each application that is updated: lines that begin with `+`, `-` or a space. */
  diffs?: Record<string, string[]>;
  /** The running units that would restart. */
  restarts?: string[];
  /** A deploy would be refused without `deleteData`. The plan's warnings say why. */
  needsDeleteData?: true;
}

export interface RevisionSummary {
  revision: number;
  createdAt: number;
  current: boolean;
  /** Whether it was rolled out whole. */
  good: boolean;
  /** The applications that differ from the revision before. */
  changed: string[];
}

/** What a deployment keeps from one deploy to the next. */
export interface Settings {
  location: Location;
  inputs: Record<string, Value>;
  /** The names of those that have a value. */
  secrets: string[];
}

export interface LogLines {
  unit: string;
  text: string;
  /** Why this unit's log could not be read. */
  error?: string;
}
