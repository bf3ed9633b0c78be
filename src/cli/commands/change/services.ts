import type { Command } from 'commander';
import type { ServicesRequest, Started } from '../../../model/api/requests.ts';
import { BilletError } from '../../../model/errors.ts';
import { deploymentPath, post } from '../../client/client.ts';
import { command, type DeploymentFlags, deploymentFlags, type OperationFlags, operationFlags } from '../../flags.ts';
import { watch } from '../../watch.ts';

const VERBS = {
  stop: 'stop services; their machines stay',
  start: 'start services that were stopped or have failed',
  restart: 'restart services',
} as const;

export function serviceCommands(): Command[] {
  return (Object.keys(VERBS) as ServicesRequest['verb'][]).map((verb) =>
    command(verb, VERBS[verb], `${verb} web`, deploymentFlags(), operationFlags())
      .argument('[targets...]', 'applications or units')
      .option('--all', 'every unit of the deployment')
      .action(async (targets: string[], flags: DeploymentFlags & OperationFlags & { all?: boolean }) => {
        if (targets.length > 0 === Boolean(flags.all)) {
          throw new BilletError('invalid', `say what to ${verb}: either applications and units, or --all`);
        }
        await watch(
          await post<Started>(`${await deploymentPath(flags.deployment)}/services`, { verb, targets }),
          flags,
        );
      }),
  );
}
