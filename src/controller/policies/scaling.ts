// Adds or removes one unit at a time, by the mean of a metric over an application's ready units.
import type { Application } from '../../model/blueprint/blueprint.ts';
import type { Scale } from '../../model/blueprint/policies.ts';
import { own } from '../../model/value.ts';
import { recordEdit, supplyForEdit } from '../commands/edit.ts';
import type { Deployment } from '../deployment.ts';
import { membersOf } from '../rollouts/batches.ts';
import { isOnTrial } from '../rollouts/evaluate.ts';
import { isChanging } from '../transitions/operation.ts';
import { holdsProtectedData } from '../views/protection.ts';
import { applicationAt, recordOf } from '../views/records.ts';
import { readMetrics } from '../views/status.ts';
import { unitProgress } from '../views/unit/progress.ts';

const SHORTEST_LOOK = 250;

interface Decision {
  count: number;
  why: string;
}

/** `values` has one entry for each ready unit. Bounds hold whatever the metric says. */
export function decide(
  { min, max, metric, above, below }: Scale,
  count: number,
  values: (number | undefined)[],
): Decision | undefined {
  if (count < min) return { count: min, why: `the minimum is ${min}` };
  if (count > max) return { count: max, why: `the maximum is ${max}` };
  if (values.length === 0 || values.includes(undefined)) return undefined;
  const mean = values.reduce((sum: number, value = 0) => sum + value, 0) / values.length;
  const seen = `the mean of ${metric} is ${Number(mean.toPrecision(4))}`;
  if (mean > above && count < max) return { count: count + 1, why: `${seen}, above ${above}` };
  // With a unit down, the one to go might be the one that works.
  if (mean < below && count > min && values.length === count)
    return { count: count - 1, why: `${seen}, below ${below}` };
  return undefined;
}

export async function reconcileScaling(deployment: Deployment, name: string): Promise<number | undefined> {
  const { ledger, world } = deployment;
  const record = recordOf(ledger);
  const scaled = ledger.get('applications', name);
  const application = scaled && applicationAt(ledger, name, scaled.revision);
  if (!record || record.destroying || !application?.scale) return undefined;
  const { scale } = application;
  const again = Math.max(sampleInterval(application, scale), SHORTEST_LOOK);

  const isCalm = (): boolean => {
    const now = ledger.get('applications', name);
    const resting = world.clock.now() < (now?.scaledAt ?? 0) + scale.cooldown;
    const busy = isChanging(ledger) || deployment.hasUnheard();
    return (
      now !== undefined &&
      now.revision === scaled?.revision &&
      !isOnTrial(now) &&
      !resting &&
      !busy &&
      !recordOf(ledger)?.paused
    );
  };
  if (!isCalm()) return again;
  const metrics = await readMetrics(deployment, membersOf(deployment, name));
  const units = membersOf(deployment, name);
  const ready = units.filter((unit) => unitProgress(deployment, unit).state === 'ready');
  const decision = decide(
    scale,
    units.length,
    ready.map(({ id }) => own(metrics[id] ?? {}, scale.metric)),
  );
  if (!decision || units.some(({ stopped }) => stopped)) return again;
  if (units.slice(decision.count).some((unit) => holdsProtectedData(ledger, unit))) return again;

  const edit = { kind: 'scale', application: name, count: decision.count } as const;
  const supply = await supplyForEdit(deployment, edit);
  await ledger.update((draft) => {
    if (!isCalm() || isChanging(draft)) return;
    const { count, why } = decision;
    recordEdit(draft, deployment, edit, supply, {
      kind: 'scale',
      summary: `scale ${name} ${count}: ${why}`,
    });
  });
  return again;
}

function sampleInterval({ definition }: Application, { metric }: Scale): number {
  return (definition.kind === 'native' && own(definition.workload.metrics, metric)?.every) || 0;
}
