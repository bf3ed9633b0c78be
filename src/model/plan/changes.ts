// How a plan's changes are named.
import { isContainer } from '../names.ts';
import type { Change } from './plan.ts';

export type Verb = 'add' | 'update' | 'remove';

export function verbOf({ kind }: Change): Verb {
  return kind.slice(0, kind.indexOf('-')) as Verb;
}

export function nounOf(change: Change): string {
  const noun = change.kind.slice(change.kind.indexOf('-') + 1);
  return noun === 'machine' && isContainer(nameOf(change)) ? 'container' : noun;
}

/** `between` joins the ends of a relation. */
export function nameOf(change: Change, between = ' → '): string {
  if ('endpoints' in change) return change.endpoints.join(between);
  if ('unit' in change) return change.unit;
  return 'machine' in change ? change.machine : change.application;
}
