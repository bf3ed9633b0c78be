import type { Reference } from '../model/catalog/catalog.ts';
import { capitalizeSegments } from '../model/catalog/catalog.ts';
import type { Position } from '../model/errors.ts';
import type { Value } from '../model/value.ts';

export interface Change {
  /** Follows the resource's name, and reads the same whether or not the change was made: "mode 0644 -> 0600". */
  message: string;
  diff?: string;
}

export interface GuardResult {
  kind: 'creates' | 'unless' | 'onlyif';
  /** The command, or the path. */
  subject: string;
  /** When the guard ran: before the resource's sync, before a refresh, or to see whether a failure altered anything. */
  step: 'sync' | 'refresh' | 'failure';
  vetoed: boolean;
  detail: string;
}

export interface RefreshResult {
  /** The resources that sent the notification, or "an earlier run". */
  causes: string[];
  /**
   * `needless`: the resource's own change had the same effect. `owed`: left for a later run. `pending`: held back by
   * noop.
   */
  state: 'done' | 'needless' | 'failed' | 'owed' | 'pending';
}

/** Something that stays although it is no longer declared. */
export interface Kept {
  /** Says what stays, and why. */
  message: string;
  /** Whether it was never this unit's to undo. Otherwise somebody may want to remove it by hand. */
  isExpected: boolean;
}

export interface ResourceResult extends Reference {
  /**
   * `pending`: the resource would change, but for noop. `skipped`: a dependency failed. `excluded`: left out by tags.
   */
  state: 'unchanged' | 'changed' | 'pending' | 'failed' | 'skipped' | 'excluded';
  /** The cause of a failure or a skip, or else what changed. */
  message: string;
  /** The last lines printed by the command that failed, or by a command with `logoutput`. */
  output: string[];
  /** What was on the machine beforehand. */
  found: Record<string, Value>;
  changes: Change[];
  guards: GuardResult[];
  refresh?: RefreshResult;
  warnings: string[];
  /** Set if the catalog no longer has this resource, and the result is that of undoing it. */
  isDropped?: true;
  kept?: Kept[];
  loglevel?: string;
  position?: Position;
  ms: number;
}

export interface Report {
  /** In the order of evaluation. */
  results: ResourceResult[];
  /** Whether anything changed, even in a resource that then failed. */
  changed: boolean;
  failed: boolean;
  /** The resources whose refresh is left for a later run. */
  owed: string[];
}

/** A reference as Puppet writes it: `File[/etc/motd]`, `Apache::Vhost[shop]`. */
export function formatReference({ type, title }: Reference): string {
  return `${capitalizeSegments(type)}[${title}]`;
}
