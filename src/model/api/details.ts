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
  /** It is the one that billet takes for the service. */
  main: boolean;
}

export interface ProbeDetail {
  name: 'ready' | 'alive';
  description: string;
  /** None until this agent has tried it. */
  last?: { at: number; passed: boolean; message: string };
}

/** What only the unit's agent knows. */
export interface Inspection {
  processes: ProcessDetail[];
  probes: ProbeDetail[];
  /** By metric, oldest first. */
  samples: Record<string, { at: number; value: number }[]>;
}

export interface UnitDetail extends UnitStatus, Inspection {
  name: string;
  /** The last lines printed before its failure. */
  output: string[];
  /** False when its agent could not be asked, so that the inspection is empty. */
  inspected: boolean;
}
