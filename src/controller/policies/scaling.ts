// Adds or removes one unit at a time, by the mean of a metric over an application's ready units.
import type { Scale } from '../../model/blueprint/policies.ts';
import { own, same } from '../../model/value.ts';
import type { UnitRecord } from '../../store/records.ts';
import { hostsForEdit, recordAutomaticEdit } from '../commands/edit.ts';
import type { Context } from '../engine/context.ts';
import type { Reconciler, Wait } from '../engine/reconciler.ts';
import { holdsProtectedData } from '../views/protection.ts';
import { applicationAt, deploymentOf, isChanging, membersOf, pauseOf } from '../views/records.ts';
import type { State } from '../views/state.ts';
import type { Metrics } from '../views/status.ts';
import { summaryOf } from '../views/summaries.ts';

export type ScalingAction = { kind: 'sample'; scale: Scale; interval: number };

interface Decision {
  count: number;
  why: string;
}

const SHORTEST_INTERVAL_MS = 250;

/** An application is sampled only while nothing else is changing the deployment, and not during its cool-down. */
export function nextScalingAction(state: State, name: string, now: number): ScalingAction | Wait | undefined {
  const record = state.get('applications', name);
  if (!record) return undefined;
  const { scale, definition } = applicationAt(state, name, record.revision);
  if (!scale) return undefined;
  const deployment = deploymentOf(state);
  if (!deployment || deployment.destroying || pauseOf(state)) return undefined;
  if (isChanging(state) || state.agents.hasUncontacted()) return undefined;
  const cooledDown = (record.scaledAt ?? 0) + scale.cooldown;
  if (now < cooledDown) return { kind: 'wait', until: cooledDown };
  const every = own(state.env.drivers.declarations(definition).metrics, scale.metric)?.every ?? 0;
  return { kind: 'sample', scale, interval: Math.max(every, SHORTEST_INTERVAL_MS) };
}

/** `values` has one entry for each ready unit. The bounds hold whatever the metric says. */
export function decideCount(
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
  // While a unit is down, the one to be removed might be the one that works.
  if (mean < below && count > min && values.length === count)
    return { count: count - 1, why: `${seen}, below ${below}` };
  return undefined;
}

/** None while a person has stopped a unit, or if a protected unit would be removed. */
export function decideScaling(state: State, name: string, scale: Scale, metrics: Metrics): Decision | undefined {
  const units = membersOf(state, name);
  if (units.some(({ stopped }) => stopped)) return undefined;
  const ready = units.filter((unit) => summaryOf(state, unit).progress.state === 'ready');
  const values = ready.map(({ id }) => own(metrics[id] ?? {}, scale.metric));
  const decision = decideCount(scale, units.length, values);
  if (!decision || units.slice(decision.count).some((unit) => holdsProtectedData(state, unit))) return undefined;
  return decision;
}

export function scalingReconciler(
  context: Context,
  readMetrics: (units: UnitRecord[]) => Promise<Metrics>,
): Reconciler<ScalingAction> {
  const { state, env } = context;
  return {
    name: 'scaling',
    records: 'applications',
    next: nextScalingAction,
    async run(action, name) {
      const decision = decideScaling(state, name, action.scale, await readMetrics(membersOf(state, name)));
      if (!decision) return action.interval;
      const edit = { kind: 'scale', application: name, count: decision.count } as const;
      const hosts = await hostsForEdit(context, edit);
      await state.update((tx) => {
        // Something else may have begun while the metrics were read and the hosts probed.
        if (isChanging(tx) || !same(nextScalingAction(state, name, env.clock.now()), action)) return;
        const summary = `scale ${name} ${decision.count}: ${decision.why}`;
        recordAutomaticEdit(state, tx, edit, hosts, { kind: 'scale', summary });
      });
      return action.interval;
    },
  };
}
