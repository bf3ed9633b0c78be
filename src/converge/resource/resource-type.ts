import type { Reference } from '../../model/catalog/catalog.ts';
import type { Visit } from './evaluation.ts';
import type { Host } from './run-context.ts';

/** A resource whose attributes have the kinds that its type's schema gives them. */
export interface Declared<Attributes = Record<string, unknown>> {
  title: string;
  attributes: Attributes;
  sensitive: readonly string[];
  holdsSecret?: boolean;
}

/** Whether the catalog has a resource that goes by this name. */
export type Has = (reference: Reference) => boolean;

/** One resource, ready for its turn. */
export interface Managed {
  /** What it manages. References may use this name, and no two resources of a type may share it. */
  identity?: string;
  /** The resources that it comes after, if the catalog has them and gives no order the other way. */
  follows?(has: Has): Reference[];
  /** Reads, compares, and changes what differs, through `visit.change`. Throws to fail. */
  sync(visit: Visit): Promise<void>;
  /** Answers a notification, and may say how: "restarted". Without it, notifications end here. */
  refresh?(visit: Visit): Promise<string | undefined> | Promise<void>;
}

export interface ResourceType<Attributes = Record<string, unknown>> {
  /** Throws a BilletError for attributes that make no sense. Changes nothing. */
  prepare(declared: Declared<Attributes>, host: Host): Managed;
  /** Turns another spelling of a name into an identity. */
  identify?(name: string, host: Host): string | undefined;
  /** Replaces `sync` for resources that are next in turn and do not depend on each other. Fails each by `visit.fail`. */
  syncTogether?(members: { declared: Declared<Attributes>; visit: Visit }[], host: Host): Promise<void>;
}
