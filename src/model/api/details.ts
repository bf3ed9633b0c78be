// A closer look at one application or unit than a status gives.

import type { Action } from '../blueprint/workload.ts';
import type { UnitStatus } from './status.ts';

export interface ApplicationDetail {
  name: string;
  units: string[];
  protect: boolean;
  actions: Record<string, Pick<Action, 'description' | 'params' | 'schedule'>>;
}

export interface ProcessDetail {
  pid: number;
  parent: number;
  command: string;
  /** Whether billet takes this process for the service's main process. */
  main: boolean;
}

export interface ProbeDetail {
  name: 'ready' | 'alive';
  description: string;
  /** The latest result. Absent until the running agent has tried the probe. */
  last?: { at: number; passed: boolean; message: string };
}

/** What only the unit's agent knows. */
export interface Inspection {
  processes: ProcessDetail[];
  probes: ProbeDetail[];
  /** The recent samples of each metric, oldest first. */
  samples: Record<string, { at: number; value: number }[]>;
}

export interface UnitDetail extends UnitStatus, Inspection {
  name: string;
  /** The last lines printed before the unit failed. */
  output: string[];
  /** False when the unit's agent could not be reached, in which case the inspection is empty. */
  inspected: boolean;
}
