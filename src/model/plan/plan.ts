// What the planner is given, and what it answers.
import type { Application, Relation } from '../blueprint/blueprint.ts';

export interface ModelMachine {
  /** `3`, or `3/lxd/0`. */
  id: string;
  constraints: string;
  /** The blueprint machine that an earlier deploy took it for. One with a label outlives its units. */
  label?: string;
  zone?: string;
  /** In a location that lists its hosts, the one that it occupies: `ADDRESS`, or `ADDRESS:PORT`. */
  host?: string;
}

interface ModelUnit {
  name: string;
  machine: string;
  /** As an earlier plan left it. A model saved from Juju has none. */
  slot?: number;
}

/** The numbers to use next. None is used twice, so they outlive what they count. */
export interface Counters {
  machines: number;
  /** By host and type: `3/lxd`. */
  containers: Record<string, number>;
  /** By application. */
  units: Record<string, number>;
}

/** What a deployment has now, without what is on its way out. */
export interface Model {
  machines: ModelMachine[];
  /** Null where only the name is known, as in a saved status. */
  applications: Record<string, Application | null>;
  units: ModelUnit[];
  relations: Relation[];
  counters: Counters;
}

export type Change =
  | { kind: 'add-machine'; machine: string; constraints?: string; zone?: string; host?: string }
  | { kind: 'add-application'; application: string }
  | { kind: 'update-application'; application: string }
  | { kind: 'add-unit'; unit: string; machine: string; slot: number; why: string }
  | { kind: 'add-relation'; endpoints: Relation }
  | { kind: 'remove-relation'; endpoints: Relation }
  | { kind: 'remove-unit'; unit: string }
  | { kind: 'remove-application'; application: string }
  | { kind: 'remove-machine'; machine: string };

export interface Plan {
  /** Complete: removing an application lists its units and relations, and the machines that go with them. */
  changes: Change[];
  warnings: string[];
  /** By machine id: the label of every machine that has one afterwards, new ones too. */
  labels: Record<string, string>;
  /** By unit: the slot of each existing unit that changes slot. A surplus unit has one past the blueprint's. */
  slots: Record<string, number>;
  counters: Counters;
  /** By label: why that blueprint machine was taken for a live one, as in "pinned by --map-machines". */
  reasons?: Record<string, string>;
  /** The units and machines that stay although the blueprint has no place for them. */
  extra?: string[];
}

/** A change to a live deployment that does not come from a file. */
export type Edit =
  | { kind: 'add-unit'; application: string; count: number; to: string[] }
  | { kind: 'scale'; application: string; count: number }
  | { kind: 'remove-unit'; units: string[] }
  | { kind: 'remove-application'; application: string }
  /** Without `force`, a machine that has units or containers is refused. */
  | { kind: 'remove-machine'; machine: string; force: boolean }
  /** Removes these units, and these machines with all that is on them, and fills the slots that this empties. */
  | { kind: 'replace'; units: string[]; machines: string[] };

export const MAX_UNITS = 100_000;

export function emptyModel(): Model {
  return {
    machines: [],
    applications: {},
    units: [],
    relations: [],
    counters: { machines: 0, containers: {}, units: {} },
  };
}
