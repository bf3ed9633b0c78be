import type { Reference } from '../../model/catalog/catalog.ts';
import type { Claim, Declaration } from '../inventory/records.ts';
import type { Undoing } from '../undo/undoing.ts';
import type { Evaluation } from './evaluation.ts';
import type { RunContext } from './run-context.ts';

/** A resource whose attributes have the kinds that its type's schema gives them. */
export interface DeclaredResource<Attributes = Record<string, unknown>> {
  title: string;
  attributes: Attributes;
  sensitive: readonly string[];
  holdsSecret?: boolean;
}

/** Whether the catalog has a resource of this name. */
export type IsDeclared = (reference: Reference) => boolean;

/** One resource, checked and ready to be evaluated. */
export interface PreparedResource {
  /** The name of what the resource manages. References may use it, and no two resources of a type may share it. */
  identity?: string;
  /** What the resource manages, if its type can `undo` that. */
  claim?: Claim;
  /** The resources that this one comes after, if the catalog has them and does not order them the other way. */
  autorequires?(isDeclared: IsDeclared): Reference[];
  /** Reads, compares, and changes what differs, through `evaluation.change`. Throws to fail. */
  sync(evaluation: Evaluation): Promise<void>;
  /**
   * Handles a notification, and may describe how: "restart". A resource without this method passes no notification on.
   */
  refresh?(evaluation: Evaluation, causes: string[]): Promise<string | undefined> | Promise<void>;
}

/** One of several resources that are synced together. */
export interface BatchMember<Attributes> {
  declared: DeclaredResource<Attributes>;
  evaluation: Evaluation;
}

export interface ResourceType<Attributes = Record<string, unknown>> {
  /** Checks a declaration, and throws a BilletError if its attributes make no sense. Changes nothing on the machine. */
  prepare(declared: DeclaredResource<Attributes>, context: RunContext): PreparedResource;
  /** Takes back what the inventory has recorded for a claim that the catalog no longer makes. Safe to repeat. */
  undo?(dropped: Declaration, undoing: Undoing): Promise<void>;
  /** Turns another spelling of a name into an identity. */
  identify?(name: string, context: RunContext): string | undefined;
  /**
   * Replaces `sync` for consecutive resources that do not depend on each other. Fails a member with `evaluation.fail`.
   */
  syncTogether?(members: BatchMember<Attributes>[], context: RunContext): Promise<void>;
}
