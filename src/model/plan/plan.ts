// What the planner is given, and what it answers.
import type { Application, Relation } from '../blueprint/blueprint.ts';

export interface ModelMachine {
  /** `3`, or `3/lxd/0`. */
  id: string;
  constraints: string;
  /**
   * The label of the blueprint machine that an earlier deploy matched to this machine. A labelled machine outlives its
   * units.
   */
  label?: string;
  zone?: string;
  /** In a location that lists its hosts, the host that this machine occupies: `ADDRESS`, or `ADDRESS:PORT`. */
  host?: string;
}

interface ModelUnit {
  name: string;
  machine: string;
  /** The slot that an earlier plan gave the unit. A model saved from Juju has no slots. */
  slot?: number;
}

/** The next number for each kind of id. No number is used twice, so a counter outlives what it counts. */
export interface Counters {
  machines: number;
  /** By host and type: `3/lxd`. */
  containers: Record<string, number>;
  /** By application. */
  units: Record<string, number>;
}

/** What a deployment has now, without the machines and units that are being removed. */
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
  /**
   * Every change, spelled out: removing an application also lists its units, its relations and the machines that go
   * with them.
   */
  changes: Change[];
  warnings: string[];
  /** By machine id: the label of every machine that has one afterwards, new ones too. */
  labels: Record<string, string>;
  /**
   * By unit: the new slot of each existing unit that changes slot. A surplus unit's slot is beyond the blueprint's
   * last.
   */
  slots: Record<string, number>;
  counters: Counters;
  /** By label: why that blueprint machine was matched to a live machine, as in "pinned by --map-machines". */
  reasons?: Record<string, string>;
  /** The units and machines that stay although the blueprint has no place for them. */
  extra?: string[];
}

/** A resource that units stop declaring, and what becomes of it. */
export interface DroppedResource {
  /** Its type and its title: `file conf.d/old.conf`. */
  resource: string;
  outcome: 'undone' | 'stays';
  note: string;
  /** The units whose removal drops it. Absent if the application's new definition does. */
  units?: string[];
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
