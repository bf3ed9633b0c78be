// What `status --json` and `list --json` print.
import type { Relation } from '../blueprint/blueprint.ts';
import type { Counters } from '../plan/plan.ts';

export const DEPLOYMENT_STATES = [
  'deploying',
  'ready',
  'degraded',
  'stopped',
  'paused',
  'failed',
  'destroying',
] as const;
export type DeploymentState = (typeof DEPLOYMENT_STATES)[number];
export const MACHINE_STATES = ['provisioning', 'starting', 'running', 'lost', 'failed', 'releasing'] as const;
export type MachineState = (typeof MACHINE_STATES)[number];
export const UNIT_STATES = [
  'pending',
  'installing',
  'waiting',
  'starting',
  'ready',
  'stopping',
  'stopped',
  'failed',
  'lost',
  'removing',
] as const;
export type UnitState = (typeof UNIT_STATES)[number];

export interface MachineStatus {
  state: MachineState;
  message: string;
  address?: string;
  instance?: string;
  constraints: string;
  label?: string;
  zone?: string;
  /** In a location that lists its hosts, the host that this machine occupies. */
  host?: string;
  agent?: { pid: number };
  /** The machine's containers. A container has none. */
  containers?: Record<string, MachineStatus>;
}

export interface UnitStatus {
  machine: string;
  slot: number;
  state: UnitState;
  message: string;
  address?: string;
  ports: Record<string, number>;
  dir?: string;
  pid?: number;
  restarts: number;
  revision: number;
  metrics?: Record<string, number>;
  /**
   * For a charm only: whether the unit leads its application, its principal if it is a subordinate, and its workload's
   * version.
   */
  leader?: true;
  principal?: string;
  version?: string;
}

export interface Status {
  deployment: string;
  state: DeploymentState;
  /** Why the deployment is paused, or why part of its state is unknown. */
  message?: string;
  location: string;
  revision: number;
  machines: Record<string, MachineStatus>;
  applications: Record<string, { units: Record<string, UnitStatus> }>;
  relations: Relation[];
  counters: Counters;
}

export interface DeploymentSummary {
  name: string;
  state: DeploymentState;
}
