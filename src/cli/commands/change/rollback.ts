import type { RollbackPlan, RollbackRequest } from '../../../model/api/requests.ts';
import type { Status } from '../../../model/api/status.ts';
import { chooseDeployment, deploymentPath, get, post } from '../../client/client.ts';
import { postWithConsent } from '../../confirm.ts';
import type { DeploymentFlags, OperationFlags, RemovalFlags } from '../../flags.ts';
import { coloursFor, print, tell } from '../../output.ts';
import { planText, printPlan } from '../../views/plan-answer.ts';
import { renderStatus } from '../../views/status.ts';
import { watch } from '../../watch.ts';

export interface RollbackFlags extends DeploymentFlags, RemovalFlags, OperationFlags {
  application?: string;
  withSecrets?: boolean;
  prune?: boolean;
  dryRun?: boolean;
}

export async function rollback(revision: number | undefined, flags: RollbackFlags): Promise<void> {
  const deployment = await chooseDeployment(flags.deployment);
  const path = await deploymentPath(deployment);
  const { application, withSecrets, prune } = flags;
  const request: RollbackRequest = { revision, application, withSecrets, prune };
  const planned = { deployment, ...(await post<RollbackPlan>(`${path}/rollback/plan`, request)) };
  if (!flags.json) tell(`Back to revision ${planned.revision}${application ? `, for ${application} only` : ''}.\n`);
  if (flags.dryRun) return printPlan(planned, planned.plan.warnings, flags);

  // The plan goes with the progress, since standard output has the result, such as the id that --detach prints.
  if (!flags.json) tell(planText(planned, process.stderr));
  const started = await postWithConsent(`${path}/rollback`, { ...request, ifPlan: planned.id }, flags);
  await watch(started, flags, {
    onDone: async () => print(renderStatus(await get<Status>(path), coloursFor(process.stdout))),
  });
}
