// The one form that every file format is read into. It is plain JSON, and a revision stores it as it is.

import type { ContainerType } from '../names.ts';
import { isRecord, type Value } from '../value.ts';
import type { Charm } from './charm.ts';
import type { Policies } from './policies.ts';
import { isSource, type StoredSource } from './source.ts';
import type { Ports, Workload } from './workload.ts';

/** Liquid text still to be filled in. Plain strings are never read as templates. */
export type Template = {
  $template: string;
  /** Set where any value is allowed: a lone `{{ expression }}` then gives a number, a boolean or a list unchanged. */
  typed?: true;
};

export function isTemplate(value: unknown): value is Template {
  return isRecord(value) && typeof value.$template === 'string';
}

/** `T`, with a template allowed wherever it has free text. */
export type Templated<T> = [Value] extends [T]
  ? T
  : T extends string
    ? string extends T
      ? string | Template
      : T
    : T extends object
      ? { [Key in keyof T]: Templated<T[Key]> }
      : T;

/** Where one slot is placed. With `container`, the slot gets a new container on the host of that target. */
export type Placement = { container?: ContainerType } & (
  | { kind: 'machine'; machine: string }
  | { kind: 'new' }
  | { kind: 'application'; application: string }
  | { kind: 'slot'; application: string; slot: number }
);

export const NEEDS = ['required', 'optional', 'placed'] as const;
export type Need = (typeof NEEDS)[number];

export interface NativeDefinition {
  kind: 'native';
  /** The plain inputs that the definition's templates use. */
  inputs: Record<string, Value>;
  /**
   * The secret inputs that its templates use, each with the version of its value. A version is 0 until the controller
   * sets it.
   */
  secrets: Record<string, number>;
  /** May hold templates, where a value depends on more than plain inputs. */
  options: Record<string, Value>;
  ports: Ports;
  expose: string[];
  /** A `placed` need lists every unit at the other end, ready or not, and waits only for their addresses. */
  needs: Record<string, Need>;
  workload: Templated<Workload>;
}

export interface CharmDefinition {
  kind: 'charm';
  /** The charm's name in the bundle, or `ubuntu` for every spelling of the built-in charm that does nothing. */
  charm: string;
  options: Record<string, Value>;
  bindings: Record<string, string>;
  /** Whether a cloud's firewall lets through the ports that the charm opens. */
  expose?: true;
  /**
   * The charm itself. Absent for the built-in charm, and for a charm that is not on disk, which can be planned but not
   * deployed.
   */
  package?: Charm;
}

/** By kind of unit. A driver's own directory can add its kind, with `declare module`. */
export interface Definitions {
  native: NativeDefinition;
  charm: CharmDefinition;
}

/** What each unit of an application runs. Two definitions that are equal need no update. */
export type Definition = Definitions[keyof Definitions];

export interface Application extends Policies {
  /** 0 with `to: all`. */
  units: number;
  /** The placements as written, so the list may be shorter than `units`. */
  to: Placement[] | 'all';
  /** In Juju's syntax; empty for none. */
  constraints: string;
  protect: boolean;
  definition: Definition;
}

/** Two endpoints, `app:name` or `app`. Between native applications the need comes first, then the port if any. */
export type Relation = [string, string];

export interface Location {
  type: string;
  [setting: string]: Value;
}

export interface Blueprint {
  name: string;
  location: Location;
  /** The plain inputs that were given, in this deploy or an earlier one. Defaults are not among them. */
  inputs: Record<string, Value>;
  /** For each of those inputs, the applications that read it. A rollback of one application takes back only its own. */
  inputUsers?: Record<string, string[]>;
  /** The secret inputs. Their values are never in a blueprint. */
  secrets: Record<string, { generate: boolean }>;
  /**
   * The declared machines, by label. A label is the blueprint's own name for a machine, not the id of a live machine.
   */
  machines: Record<string, { constraints: string }>;
  applications: Record<string, Application>;
  relations: Relation[];
}

export function charmOf({ definition }: Application): Charm | undefined {
  return definition.kind === 'charm' ? definition.package : undefined;
}

/** The sources of a blueprint's resources and manifests. */
export function sourcesOf({ applications }: Blueprint): StoredSource[] {
  const found: StoredSource[] = [];
  for (const [application, { definition }] of Object.entries(applications)) {
    if (definition.kind !== 'native') continue;
    const { resources, manifest } = definition.workload;
    for (const { title, parameters } of resources)
      if (isSource(parameters.source)) found.push({ application, title, source: parameters.source });
    for (const source of [manifest?.main, ...(manifest?.modulepath ?? [])])
      if (isSource(source)) found.push({ application, source });
  }
  return found;
}

export function splitEndpoint(endpoint: string): { application: string; name?: string } {
  const colon = endpoint.indexOf(':');
  return colon < 0
    ? { application: endpoint }
    : { application: endpoint.slice(0, colon), name: endpoint.slice(colon + 1) };
}
