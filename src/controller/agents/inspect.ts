// Asks agents for what changes too often to be stored. A slow agent delays an answer for a moment, and never fails it.
import type { UnitDetail } from '../../model/api/details.ts';
import { BilletError } from '../../model/errors.ts';
import type { Context } from '../engine/context.ts';
import { sleep } from '../env.ts';
import { applicationFor } from '../views/records.ts';
import { type Metrics, unitStatus } from '../views/status.ts';

const INSPECT_TIMEOUT_MS = 2000;
const METRICS_TIMEOUT_MS = 1000;

export async function unitDetail({ state, env }: Context, name: string): Promise<UnitDetail> {
  const summary = state.units.get(name);
  if (!summary) throw new BilletError('not-found', `there is no unit "${name}" in ${state.name}`);
  const { machine, uid } = summary.record;
  const known = { name, ...unitStatus(state, summary), output: summary.progress.output ?? [] };
  const inspection = await Promise.race([
    state.agents.get(machine)?.rpc.call('inspectUnit', { unit: uid }),
    sleep(env.clock, INSPECT_TIMEOUT_MS).then(() => undefined),
  ]).catch(() => undefined);
  return { ...known, processes: [], probes: [], samples: {}, ...inspection, inspected: inspection !== undefined };
}

export async function readMetrics({ state, env }: Context, units = state.all('units')): Promise<Metrics> {
  const machines = new Set<string>();
  for (const unit of units) {
    const { metrics } = env.drivers.declarations(applicationFor(state, unit).definition);
    if (Object.keys(metrics).length > 0) machines.add(unit.machine);
  }
  const metrics: Metrics = {};
  if (machines.size === 0) return metrics;
  const answers = [...machines].map(async (machine) =>
    Object.assign(metrics, await state.agents.get(machine)?.rpc.call('readMetrics')),
  );
  await Promise.race([Promise.allSettled(answers), sleep(env.clock, METRICS_TIMEOUT_MS)]);
  return metrics;
}
