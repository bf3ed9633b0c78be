// What the controller asks of a kind of unit. Every member is pure: it reads records, or writes to a transaction.
import type { ApplicationDetail } from '../model/api/details.ts';
import type { Application, Blueprint, Definition } from '../model/blueprint/blueprint.ts';
import type { Ports } from '../model/blueprint/workload.ts';
import type { Problem } from '../model/errors.ts';
import type { Edit } from '../model/plan/plan.ts';
import type { UnitReport, UnitSpec } from '../model/unit.ts';
import type { Vault } from '../model/vault.ts';
import type { LocationTraits } from '../providers/traits.ts';
import type { UnitRecord } from '../store/records.ts';
import type { Transaction, View } from '../store/state/transaction.ts';

/** The fields of a unit that its own spec may depend on. Its reports are left out, since they change so often. */
export type SpecInputs = Pick<
  UnitRecord,
  'id' | 'uid' | 'machine' | 'slot' | 'revision' | 'ports' | 'portsTentative' | 'principal' | 'charmData'
>;

/** Why a unit has no spec. `providers` are the applications whose units a failed rendering looked at. */
export type NoSpec = { kind: 'waiting'; message: string } | { kind: 'failed'; message: string; providers: string[] };

export interface RenderedSpec {
  kind: 'spec';
  spec: Omit<UnitSpec, 'revision' | 'address' | 'sharesHost' | 'restartKey' | 'secrets'>;
  /** Each form that a secret takes in the spec. */
  secrets?: string[];
  /** The parts of the spec whose change may restart the unit's service. None if no change does. */
  restartCauses?: unknown;
}

/** What a definition declares, in the terms that all kinds share. */
export interface Declarations {
  /** For messages, such as "a subordinate charm". An application cannot change from one label to another. */
  label: string;
  ports: Ports;
  actions: ApplicationDetail['actions'];
  /** By name: how often each metric is sampled, in milliseconds. */
  metrics: Record<string, { every: number }>;
  /** The needs that its units cannot run without. */
  requires: string[];
  /** By name: the version of each secret input that it uses. */
  secrets: Record<string, number>;
  /** One unit must run a migration before any other starts a new revision. */
  migrates: boolean;
  /** Its units react to changes of their consumers, and not only of their providers. */
  watchesConsumers: boolean;
}

export interface Driver<D extends Definition = Definition> {
  kind: D['kind'];
  declarations(definition: D): Declarations;
  /** Fills in the definition for one unit, whose machine has been created. */
  render(view: View, vault: Vault, unit: SpecInputs, definition: D): RenderedSpec | NoSpec;
  /** The TCP ports that a cloud's firewall must open for the unit. */
  exposedPorts(unit: UnitRecord, definition: D): number[];

  /** Writes the versions of the secret inputs into the definition, so that a new value shows as a change. */
  pinSecrets?(definition: D, versions: Record<string, number>): D;
  /** Errors refuse a deploy. Warnings are shown with its plan. */
  checkBlueprint?(blueprint: Blueprint, location: LocationTraits): { errors: Problem[]; warnings: string[] };
  /** What a plan must say about updating these units, which exist already, from one definition to another. */
  updateWarning?(name: string, before: D, after: Application & { definition: D }, units: string[]): string | undefined;
  /** Throws if the edit makes no sense for units of this kind. */
  checkEdit?(view: View, edit: Edit): void;
  /** Why a failed rollout of the application must pause and not go back to the revision `from`, if it must. */
  whyNoRollback?(view: View, application: string, from: number): string | undefined;
  /** Records what only this kind reports, in the transaction that records the report. */
  onReport?(tx: Transaction, vault: Vault, unit: UnitRecord, report: UnitReport): void;
  /** Keeps up the records that follow from others, such as leaders. It runs after every change. */
  reconcile?(tx: Transaction, newId: () => string): void;
  /** The units that `reconcile` added and that are no longer called for. The planner does not see such units. */
  unwantedUnits?(view: View): string[];
  /** A definition that runs nothing, for an application of which a restored store knows only the name. */
  placeholder?: D;
}

/** The kinds of unit that a controller knows. */
export class Drivers {
  readonly all: Driver[];
  /** Definitions never change, and status reads their declarations for every unit. */
  readonly #declared = new WeakMap<Definition, Declarations>();

  constructor(all: Driver[]) {
    this.all = all;
  }

  of({ kind }: Definition): Driver {
    const driver = this.all.find((each) => each.kind === kind);
    if (!driver) throw new Error(`internal error: there is no driver for units of the kind "${kind}"`);
    return driver;
  }

  declarations(definition: Definition): Declarations {
    const declared = this.#declared.get(definition) ?? this.of(definition).declarations(definition);
    this.#declared.set(definition, declared);
    return declared;
  }
}
