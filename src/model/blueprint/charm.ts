// A Juju charm as it is stored, the state that its units receive, and the data that they publish.

import type { Value } from '../value.ts';
import type { Source } from './source.ts';

export interface Endpoint {
  role: 'provides' | 'requires' | 'peers';
  interface: string;
  /**
   * Whether the endpoint has container scope, so that its relations join only a principal unit and its subordinates.
   */
  container: boolean;
}

/** The part of JSON Schema that an action's parameters are held to. */
export interface ParamSchema {
  type?: string | string[];
  description?: string;
  default?: Value;
  enum?: Value[];
  minimum?: number;
  maximum?: number;
  properties?: Record<string, ParamSchema>;
  required?: string[];
  additionalProperties?: Value;
}

export interface Charm {
  /** A directory, or a zip. */
  source: Source;
  /** By name: the text of the files that packing would have added to a source checkout. */
  additions: Record<string, string>;
  subordinate: boolean;
  endpoints: Record<string, Endpoint>;
  /** Every option's default; null for an option that has none. */
  defaults: Record<string, Value>;
  actions: Record<string, ParamSchema>;
  /** The resources that the bundle supplies, each under the file name that the charm expects. */
  resources: Record<string, Source>;
}

/** Every charm provides this, the built-in `ubuntu` too. */
export const JUJU_INFO = 'juju-info';

export function endpointsOf(declared: Record<string, Endpoint> = {}): Record<string, Endpoint> {
  return { [JUJU_INFO]: { role: 'provides', interface: JUJU_INFO, container: false }, ...declared };
}

export type Databag = Record<string, string>;

/** What a unit's side of a relation starts with. */
export function addressDatabag(address: string): Databag {
  return { 'egress-subnets': hostSubnet(address), 'ingress-address': address, 'private-address': address };
}

export function hostSubnet(address: string): string {
  return `${address}/${address.includes(':') ? 128 : 32}`;
}

export interface SecretContent {
  latest: number;
  /** By revision. */
  revisions: Record<string, Databag>;
}

export interface OwnedSecret extends SecretContent {
  label?: string;
  description?: string;
  /** When the secret's latest revision expires. */
  expires?: number;
  rotation?: { policy: string; next: number };
  /** Who may read the secret. A grant with no unit covers every unit on the other side of the relation. */
  grants: { relation: string; unit?: string }[];
}

/** What one unit, or one application, has written for others. */
export interface CharmData {
  /** Databags, by the relation's number. */
  relations: Record<string, Databag>;
  /** The secrets that this unit or application owns, by id. */
  secrets: Record<string, OwnedSecret>;
}

export interface UnitCharmData extends CharmData {
  /** By the secret's id: the revision that this unit reads, and its own name for it. */
  tracked: Record<string, { revision: number; label?: string }>;
}

/** An application's data, which only its leader writes. */
export interface ApplicationCharmData extends CharmData {
  settings: Databag;
  status?: CharmStatus;
}

export const NO_APPLICATION_DATA: ApplicationCharmData = { relations: {}, secrets: {}, settings: {} };

export interface CharmStatus {
  status: 'unknown' | 'maintenance' | 'blocked' | 'waiting' | 'active';
  message: string;
}

export interface RelationView {
  endpoint: string;
  /** The application at the other end. For a peer relation, the unit's own application. */
  application: string;
  /** That application's databag. A peer relation's is in `CharmSpec.application` instead. */
  data: Databag;
  /** The other units that have joined the relation, with their databags. */
  units: Record<string, Databag>;
  /** The units that have yet to join the relation. */
  expected: string[];
}

/** All that a charm's unit can see. Hooks follow from how it differs from what the unit has seen. */
export interface CharmSpec {
  charm: Charm;
  model: { name: string; uuid: string };
  machine: { id: string; zone?: string };
  principal?: string;
  /** The units of this unit's application, including itself. */
  units: string[];
  /** The application's leader. The term changes with each new leader. */
  leader: { unit: string; term: number };
  application: ApplicationCharmData;
  /** The unit's relations, by number. */
  relations: Record<string, RelationView>;
  /** The secrets that others have granted to this unit, by id. */
  secrets: Record<string, SecretContent>;
  /** For each secret that this unit owns, by id: the revisions that other units read. */
  secretsInUse: Record<string, number[]>;
}

/** What a charm's hooks have written. The application's part counts only from the leader of that term. */
export interface Published {
  unit: UnitCharmData;
  application?: { term: number; holdings: ApplicationCharmData };
}
