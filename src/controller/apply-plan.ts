// Turns a plan into wanted state. The planner has decided everything already.
import { createHash } from 'node:crypto';
import { BilletError } from '../model/errors.ts';
import { applicationOf } from '../model/names.ts';
import type { Change, Plan } from '../model/plan.ts';
import type { Consent, Question } from '../model/requests.ts';
import { canonical, same } from '../model/value.ts';
import type { Draft, View } from '../store/draft.ts';
import type { DeploymentRecord } from '../store/records.ts';
import { applicationFor, freshUnit } from './lookup.ts';
import { choosePorts } from './ports.ts';
import { beginDrain } from './rollout/drain.ts';
import type { World } from './world.ts';

/** Refuses to remove protected units unless asked to, and gives the question to ask if a removal is not approved. */
export function checkRemovals(
  view: View,
  changes: Change[],
  consent: Consent,
  alsoProtected: (application: string) => boolean = () => false,
): Question | undefined {
  const removals = changes.filter(({ kind }) => kind.startsWith('remove-'));
  const guarded = removals.flatMap((change) => {
    const unit = change.kind === 'remove-unit' ? view.get('units', change.unit) : undefined;
    return unit && (applicationFor(view, unit).protect || alsoProtected(applicationOf(unit.id))) ? [unit.id] : [];
  });
  if (guarded.length > 0 && !consent.deleteData) {
    const they = guarded.length === 1 ? 'it is protected, since it holds' : 'they are protected, since they hold';
    throw new BilletError(
      'conflict',
      `cannot remove ${guarded.join(', ')}: ${they} data; add --delete-data to remove the data too`,
    );
  }
  const token = createHash('sha256').update(canonical(removals)).digest('hex');
  return removals.length === 0 || consent.approve === true || consent.approve === token
    ? undefined
    : { removals, token };
}

/** Added and updated applications get `record.revision`. Their units follow in turn. */
export function applyPlan(draft: Draft, world: World, record: DeploymentRecord, plan: Plan): void {
  const { revision } = record;
  let { relations } = record;
  const added: Extract<Change, { kind: 'add-unit' }>[] = [];

  for (const change of plan.changes) {
    switch (change.kind) {
      case 'add-machine':
        draft.put('machines', {
          id: change.machine,
          constraints: change.constraints ?? '',
          zone: change.zone,
          host: change.host,
          token: world.random(16),
          releasing: false,
        });
        break;
      case 'add-application':
      case 'update-application':
        draft.put('applications', {
          ...draft.get('applications', change.application),
          id: change.application,
          revision,
        });
        break;
      case 'add-unit':
        added.push(change);
        break;
      case 'add-relation':
        relations = [...relations, change.endpoints];
        break;
      case 'remove-relation':
        relations = relations.filter((ends) => !same(ends.toSorted(), change.endpoints.toSorted()));
        break;
      case 'remove-unit':
        removeUnit(draft, change.unit, world.clock.now());
        break;
      case 'remove-application':
        draft.delete('applications', change.application);
        break;
      case 'remove-machine':
        releaseMachine(draft, change.machine);
        break;
    }
  }

  for (const { unit, machine, slot } of added) {
    const from = draft.get('applications', applicationOf(unit))?.revision ?? revision;
    draft.put('units', freshUnit(unit, world.random(16), machine, slot, from));
  }
  for (const [unit, slot] of Object.entries(plan.slots)) draft.patch('units', unit, { slot });
  for (const { id, label, releasing } of draft.all('machines')) {
    if (!releasing && label !== plan.labels[id]) draft.patch('machines', id, { label: plan.labels[id] });
  }
  draft.put('deployments', { ...record, relations, counters: plan.counters });
  choosePorts(draft);
}

/** With `drainFrom`, it is drained first. */
export function removeUnit(draft: Draft, name: string, drainFrom?: number): void {
  const unit = draft.get('units', name);
  if (!unit) return;
  if (drainFrom !== undefined) beginDrain(draft, unit, drainFrom);
  else draft.patch('units', name, { listed: false, drain: undefined });
  // The raised attempt is news even when it was being removed already, so a removal that failed is tried at once.
  draft.patch('units', name, { removing: true, trouble: undefined, attempt: unit.attempt + 1 });
}

/** The row stays, and is shown, until the provider confirms that the machine is gone. */
export function releaseMachine(draft: Draft, id: string, force = false): void {
  draft.patch('machines', id, { releasing: true, trouble: undefined, ...(force && { force }) });
}
