// Replaces a unit that stays failed or lost, in its slot, where its application asks for that.
import { hostOf } from '../../model/names.ts';
import type { Edit } from '../../model/plan/plan.ts';
import { same } from '../../model/value.ts';
import type { UnitRecord } from '../../store/records.ts';
import { CONTAINERS_ON, UNITS_ON } from '../../store/state/indexes.ts';
import { hostsForEdit, recordAutomaticEdit } from '../commands/edit.ts';
import type { Context } from '../engine/context.ts';
import type { Reconciler, Wait } from '../engine/reconciler.ts';
import { setUnitAttributes } from '../transitions/unit.ts';
import { looksPartitioned } from '../views/machine/partition.ts';
import { holdsProtectedData, isProtected } from '../views/protection.ts';
import { applicationAt, deploymentOf, existingDeployment, isChanging, pauseOf } from '../views/records.ts';
import type { State, UnitSummary } from '../views/state.ts';
import { inSlotOrder, unitsThat } from '../views/summaries.ts';
import { desiredOf } from '../views/unit/assignment.ts';

type Replacement = Extract<Edit, { kind: 'replace' }>;

export type HealingAction =
  /** Starts or stops the clocks that say for how long units have been unhealthy. */
  { kind: 'set-clocks'; start: string[]; stop: string[] } | { kind: 'replace'; unit: string; edit: Replacement };

/** A replacement that fails in the same way must not be replaced for ever, at the cost of a machine each time. */
const MOST_REPLACEMENTS = 5;
const REPLACEMENT_WINDOW_MS = 3_600_000;

const SUSPECT = unitsThat(
  ({ record, progress }) =>
    record.unhealthySince !== undefined || progress.state === 'failed' || progress.state === 'lost',
);

export function nextHealingAction(state: State, _: string, now: number): HealingAction | Wait | undefined {
  const deployment = deploymentOf(state);
  if (!deployment || deployment.destroying) return undefined;
  const suspects = suspectUnits(state);
  if (suspects.length === 0) return undefined;

  const isPartitioned = looksPartitioned(state);
  const start: string[] = [];
  const stop: string[] = [];
  for (const { unit } of suspects) {
    const isCounting = unit.record.unhealthySince !== undefined;
    if (isUnhealthy(unit, isPartitioned) === isCounting) continue;
    if (isCounting) stop.push(unit.record.id);
    else start.push(unit.record.id);
  }
  if (start.length + stop.length > 0) return { kind: 'set-clocks', start, stop };

  // There is one replacement at a time, and none while a person or a rollout is at work.
  if (isChanging(state) || pauseOf(state) || isPartitioned) return undefined;
  let first: { unit: string; edit: Replacement; due: number } | undefined;
  for (const { unit, after } of suspects) {
    const { id, unhealthySince } = unit.record;
    if (unhealthySince === undefined || (first && first.due <= unhealthySince + after)) continue;
    const edit = replacementOf(state, unit);
    if (edit) first = { unit: id, edit, due: unhealthySince + after };
  }
  if (!first) return undefined;
  const recent = recentReplacements(state, now);
  const due = Math.max(first.due, recent.length >= MOST_REPLACEMENTS ? Math.min(...recent) + REPLACEMENT_WINDOW_MS : 0);
  return due > now ? { kind: 'wait', until: due } : { kind: 'replace', unit: first.unit, edit: first.edit };
}

/** The units of healing applications that are unhealthy or were so, each with how long its application waits. */
function suspectUnits(state: State): { unit: UnitSummary; after: number }[] {
  const suspects = [];
  for (const { id, revision } of state.all('applications')) {
    const { heal } = applicationAt(state, id, revision);
    if (!heal) continue;
    for (const unit of inSlotOrder(state, SUSPECT, id)) suspects.push({ unit, after: heal.after });
  }
  return suspects;
}

function isUnhealthy({ record, progress: { state } }: UnitSummary, isPartitioned: boolean): boolean {
  if (record.removing || record.stopped) return false;
  // While everything looks lost the clock does not run, or the end of a partition would replace the stragglers.
  if (state === 'lost') return !isPartitioned;
  if (state === 'failed') return true;
  // A retry passes through other states on its way to failing again.
  return state !== 'ready' && state !== 'waiting' && record.unhealthySince !== undefined;
}

function recentReplacements(state: State, now: number): number[] {
  return existingDeployment(state).healedAt.filter((time) => time > now - REPLACEMENT_WINDOW_MS);
}

/** None if the failure is not the unit's own, or if something protected would go with it. */
function replacementOf(state: State, { record: unit, progress, application }: UnitSummary): Replacement | undefined {
  if (progress.state === 'failed') {
    const { good, revision } = state.get('applications', application) ?? {};
    const isBlameless = (good !== undefined && good !== revision) || desiredOf(state, unit.id).obstacle;
    return isBlameless || holdsProtectedData(state, unit)
      ? undefined
      : { kind: 'replace', units: [unit.id], machines: [] };
  }
  if (progress.state !== 'lost') return undefined;
  const host = hostOf(unit.machine);
  const machine = state.get('machines', host)?.lastError ? host : unit.machine;
  if (unitsWithin(state, machine).some((each) => isProtected(state, each))) return undefined;
  return { kind: 'replace', units: [], machines: [machine] };
}

function unitsWithin(state: State, machine: string): UnitRecord[] {
  const containers = state.where(CONTAINERS_ON, machine).map(({ id }) => id);
  return [machine, ...containers].flatMap((id) => state.where(UNITS_ON, id));
}

export function healingReconciler(context: Context): Reconciler<HealingAction> {
  const { state, env } = context;
  return {
    name: 'healing',
    records: 'deployments',
    next: nextHealingAction,
    async run(action) {
      if (action.kind === 'replace') return replace(context, action);
      await state.update((tx) => {
        for (const unit of action.start) setUnitAttributes(tx, unit, { unhealthySince: env.clock.now() });
        for (const unit of action.stop) setUnitAttributes(tx, unit, { unhealthySince: undefined });
      });
    },
  };
}

async function replace(context: Context, action: Extract<HealingAction, { kind: 'replace' }>): Promise<void> {
  const { state, env } = context;
  const { unit, edit } = action;
  const hosts = await hostsForEdit(context, edit);
  await state.update((tx) => {
    const now = env.clock.now();
    const summary = state.units.get(unit);
    // Probing the hosts may have taken long enough for the unit to recover, or for a person to begin something.
    const isUnchanged = summary && tx.get('units', unit) === summary.record && !isChanging(tx);
    if (!isUnchanged || !same(nextHealingAction(state, state.name, now), action)) return;

    const { record, progress } = summary;
    const why = `${progress.state} for ${Math.round((now - (record.unhealthySince ?? now)) / 1000)}s: ${progress.message}`;
    recordAutomaticEdit(state, tx, edit, hosts, { kind: 'heal', summary: `replace ${unit}, ${why}` });
    tx.patch('deployments', tx.name, { healedAt: [...recentReplacements(state, now), now] });
    // If the edit was refused, as for want of a spare host, trying again at once would use up the hour's replacements.
    const leaving = edit.machines.flatMap((machine) => unitsWithin(state, machine));
    for (const { id } of [record, ...leaving]) setUnitAttributes(tx, id, { unhealthySince: now });
  });
}
