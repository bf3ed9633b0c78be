import { describeActions } from '../../drivers/charm/control/actions.ts';
import type { ApplicationDetail, UnitDetail } from '../../model/api/details.ts';
import { BilletError } from '../../model/errors.ts';
import { mapValues } from '../../model/value.ts';
import type { Deployment } from '../deployment.ts';
import { sleep } from '../env.ts';
import { applicationAt, byId } from '../views/records.ts';
import { unitStatus } from '../views/status.ts';
import { unitProgress } from '../views/unit/progress.ts';

const AGENT_PATIENCE = 2000;

export function applicationDetail({ ledger }: Deployment, name: string): ApplicationDetail {
  const record = ledger.get('applications', name);
  if (!record) throw new BilletError('not-found', `there is no application "${name}" in ${ledger.name}`);
  const { definition } = applicationAt(ledger, name, record.revision);
  const actions = definition.kind === 'native' ? definition.workload.actions : describeActions(definition.package);
  return {
    name,
    units: ledger
      .unitsOf(name)
      .sort(byId)
      .map(({ id }) => id),
    protect: record.protected === true,
    actions: mapValues(actions as ApplicationDetail['actions'], ({ description, params, schedule }) => ({
      description,
      params,
      schedule,
    })),
  };
}

export async function unitDetail(deployment: Deployment, name: string): Promise<UnitDetail> {
  const { ledger, connections, world } = deployment;
  const unit = ledger.get('units', name);
  if (!unit) throw new BilletError('not-found', `there is no unit "${name}" in ${ledger.name}`);
  const known = { name, ...unitStatus(deployment, unit), output: unitProgress(deployment, unit).output ?? [] };
  const inspection = await Promise.race([
    connections.get(unit.machine)?.link.call('inspectUnit', { unit: unit.uid }),
    sleep(world.clock, AGENT_PATIENCE).then(() => undefined),
  ]).catch(() => undefined);
  return { ...known, processes: [], probes: [], samples: {}, ...inspection, inspected: inspection !== undefined };
}
