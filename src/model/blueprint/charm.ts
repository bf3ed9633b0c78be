// A Juju charm as it is stored, what each of its units is told, and what each gives back.

import type { Value } from '../value.ts';
import type { Source } from './source.ts';

export interface Endpoint {
  role: 'provides' | 'requires' | 'peers';
  interface: string;
  /** Its relations join only units that are beside each other. */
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
  /** A folder, or a zip. */
  source: Source;
  /** By name: the text of the files that packing would have added to a source checkout. */
  additions: Record<string, string>;
  subordinate: boolean;
  endpoints: Record<string, Endpoint>;
  /** Every option's default; null for one that has none. */
  defaults: Record<string, Value>;
  actions: Record<string, ParamSchema>;
  /** Those that the bundle supplies, each named as the charm wants its file named. */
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
  /** When its latest revision expires. */
  expires?: number;
  rotation?: { policy: string; next: number };
  /** With no unit, to all that are on the relation's other side. */
  grants: { relation: string; unit?: string }[];
}

/** What one unit, or one application, has written for others. */
export interface CharmData {
  /** By the relation's number. */
  relations: Record<string, Databag>;
  /** By id. */
  secrets: Record<string, OwnedSecret>;
}

export interface UnitCharmData extends CharmData {
  /** By the secret's id: the revision that this unit reads, and its own name for it. */
  tracked: Record<string, { revision: number; label?: string }>;
}

/** Only the leader writes these. */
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
  /** At the other end. For peers, the unit's own. */
  application: string;
  /** That application's data. Peers find theirs in their application's holdings. */
  data: Databag;
  /** The other units that have entered it, with their data. */
  units: Record<string, Databag>;
  /** Those that are still to enter it. */
  expected: string[];
}

/** All that a charm's unit can see. Hooks follow from how it differs from what the unit has seen. */
export interface CharmSpec {
  charm: Charm;
  model: { name: string; uuid: string };
  machine: { id: string; zone?: string };
  principal?: string;
  /** Its application's units, itself among them. */
  units: string[];
  /** The term is new with each leader. */
  leader: { unit: string; term: number };
  application: ApplicationCharmData;
  /** By number. */
  relations: Record<string, RelationView>;
  /** By id: those that others have granted it. */
  secrets: Record<string, SecretContent>;
  /** By the id of a secret that it owns: the revisions that other units read. */
  secretsInUse: Record<string, number[]>;
}

/** What a charm's hooks have written. The application's part counts only from the leader of that term. */
export interface Published {
  unit: UnitCharmData;
  application?: { term: number; holdings: ApplicationCharmData };
}
