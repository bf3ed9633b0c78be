// Replaces a unit that stays failed or lost, in its slot, where its application asks for that.
import { applicationOf, hostOf } from '../../model/names.ts';
import type { Edit } from '../../model/plan/plan.ts';
import type { UnitRecord } from '../../store/records.ts';
import { recordEdit, supplyForEdit } from '../commands/edit.ts';
import type { Deployment } from '../deployment.ts';
import { isOnTrial } from '../rollouts/evaluate.ts';
import { isChanging } from '../transitions/operation.ts';
import { holdsProtectedData, isProtected } from '../views/protection.ts';
import { applicationAt, machineOf, recordOf } from '../views/records.ts';
import type { UnitTrait } from '../views/summaries.ts';
import { unitProgress } from '../views/unit/progress.ts';
import { looksCutOff } from './lost-endpoints.ts';

/** A replacement that fails in the same way must not be replaced for ever, at the cost of a machine each time. */
const MOST_HEALS = 5;
const HEAL_WINDOW = 3_600_000;

const AILING: UnitTrait = ({ unwellSince }, { state }) =>
  unwellSince !== undefined || state === 'failed' || state === 'lost';

export async function reconcileHealing(deployment: Deployment): Promise<number | undefined> {
  const { ledger, world, standing } = deployment;
  const record = recordOf(ledger);
  if (!record || record.destroying) return undefined;
  const now = world.clock.now();
  const isCutOff = looksCutOff(deployment);
  const watched = ledger.all('applications').flatMap(({ id, revision }) => {
    const { heal } = applicationAt(ledger, id, revision);
    if (!heal) return [];
    const units = [...standing.units.inOrder(AILING, id)];
    return units.map((unit) => ({ unit, after: heal.after, since: unwellSince(deployment, unit, now, isCutOff) }));
  });
  const news = watched.filter(({ unit, since }) => since !== unit.unwellSince);
  if (news.length > 0) {
    await ledger.update((draft) => {
      for (const { unit, since } of news) draft.patch('units', unit.id, { unwellSince: since });
    });
    return undefined;
  }

  const [first] = watched
    .flatMap(({ unit, after, since }) => {
      const edit = since === undefined ? undefined : replacementOf(deployment, unit);
      return edit && since !== undefined ? [{ unit, edit, due: since + after }] : [];
    })
    .sort((a, b) => a.due - b.due);
  if (!first || !isCalm(deployment)) return undefined;
  const recent = record.healedAt.filter((time) => time > now - HEAL_WINDOW);
  const due = Math.max(first.due, recent.length >= MOST_HEALS ? Math.min(...recent) + HEAL_WINDOW : 0);
  if (due > now) return due - now;

  const { unit, edit } = first;
  const { state, message } = unitProgress(deployment, unit);
  const supply = await supplyForEdit(deployment, edit);
  await ledger.update((draft) => {
    // Finding out what the location has may have taken long enough for the unit to recover.
    if (
      draft.get('units', unit.id) !== unit ||
      !isCalm(deployment) ||
      unwellSince(deployment, unit, now, false) === undefined
    )
      return;
    const why = `${state} for ${Math.round((now - (unit.unwellSince ?? now)) / 1000)}s: ${message}`;
    recordEdit(draft, deployment, edit, supply, { kind: 'heal', summary: `replace ${unit.id}, ${why}` });
    draft.patch('deployments', record.id, { healedAt: [...recent, now] });
    // If it was refused, as for want of a spare host, trying again at once would use up the hour's replacements.
    const leaving = edit.kind === 'replace' ? edit.machines.flatMap((id) => unitsAboard(deployment, id)) : [];
    for (const { id } of [unit, ...leaving]) draft.patch('units', id, { unwellSince: now });
  });
  return 0;
}

function unwellSince(deployment: Deployment, unit: UnitRecord, now: number, isCutOff: boolean): number | undefined {
  if (unit.removing || unit.stopped) return undefined;
  const { state } = unitProgress(deployment, unit);
  // While everything looks lost the clock does not run, or the end of a partition would replace the stragglers.
  if (state === 'lost') return isCutOff ? undefined : (unit.unwellSince ?? now);
  if (state === 'failed') return unit.unwellSince ?? now;
  // A retry passes through other states on its way to failing again.
  return state === 'ready' || state === 'waiting' ? undefined : unit.unwellSince;
}

/** One replacement at a time, and none while a person or a rollout is at work. */
function isCalm(deployment: Deployment): boolean {
  const { ledger } = deployment;
  return !isChanging(ledger) && !recordOf(ledger)?.paused && !looksCutOff(deployment);
}

/** Nothing, if it is not due to a fault of its own, or if something protected would go with it. */
function replacementOf(deployment: Deployment, unit: UnitRecord): Edit | undefined {
  const { ledger } = deployment;
  const { state } = unitProgress(deployment, unit);
  const application = ledger.get('applications', applicationOf(unit.id));
  if (state === 'failed') {
    const blameless = (application && isOnTrial(application)) || deployment.wishes.of(unit).obstacle;
    return blameless || holdsProtectedData(ledger, unit)
      ? undefined
      : { kind: 'replace', units: [unit.id], machines: [] };
  }
  if (state !== 'lost') return undefined;
  const host = ledger.get('machines', hostOf(unit.machine));
  const { id } = host?.trouble ? host : machineOf(ledger, unit);
  return unitsAboard(deployment, id).some((one) => isProtected(ledger, one))
    ? undefined
    : { kind: 'replace', units: [], machines: [id] };
}

function unitsAboard({ ledger }: Deployment, machine: string): UnitRecord[] {
  return [machine, ...ledger.containersOn(machine).map(({ id }) => id)].flatMap((id) => ledger.unitsOn(id));
}
