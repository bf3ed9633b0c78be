// An entity of a Brooklyn blueprint, as the rest of the translation sees it.
import { quote } from '../../problems/problems.ts';
import type { Node, Place } from '../../yaml/node.ts';
import type { AttachmentType } from './attachment-types.ts';
import type { Kind } from './types.ts';

/** Where an expression stands: on `entity`, within the catalog item that `scope` was made from. */
export interface Context {
  entity: Entity;
  scope: Entity;
}

export interface Setting extends Context {
  node: Node;
}

export interface Parameter {
  place: Place;
  /** In lower case, and without its Java package. */
  type?: string;
  description?: string;
  fallback?: Setting;
  required: boolean;
  merged: boolean;
}

export interface Entity {
  kind: Kind;
  /** The entity's type has no translation, and that has been reported. */
  isRefused: boolean;
  place: Place;
  type: string;
  /** The id that the blueprint gave first, then the ids of the entity's catalog types. */
  ids: string[];
  names: string[];
  parent?: Entity;
  /** A cluster's members are among its children, one entity for all the copies. */
  children: Entity[];
  role?: 'member' | 'first';
  /** What each layer set, from the most basic, by the key's main spelling. */
  config: Map<string, Setting[]>;
  parameters: Map<string, Parameter>;
  attachments: Attachment[];
  locations: Setting[];
}

/** An initializer, enricher or policy. */
export interface Attachment {
  type: AttachmentType;
  place: Place;
  config: Map<string, Setting>;
}

/** The entity and its ancestors, nearest first. */
export function lineage(entity: Entity): Entity[] {
  return entity.parent ? [entity, ...lineage(entity.parent)] : [entity];
}

/** The entity and its descendants. */
export function subtree(entity: Entity): Entity[] {
  return [entity, ...entity.children.flatMap(subtree)];
}

export function titleOf({ ids, names, type }: Entity): string {
  return quote(ids[0] ?? names[0] ?? type);
}
