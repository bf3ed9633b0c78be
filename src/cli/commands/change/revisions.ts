import type { Command } from 'commander';
import type { RevisionSummary } from '../../../model/api/requests.ts';
import type { Status } from '../../../model/api/status.ts';
import { deploymentPath, get } from '../../client/client.ts';
import { postWithConsent } from '../../confirm.ts';
import {
  command,
  type DeploymentFlags,
  deploymentFlags,
  type JsonFlags,
  jsonFlags,
  type OperationFlags,
  operationFlags,
  type RemovalFlags,
  removalFlags,
  wholeNumber,
} from '../../flags.ts';
import { coloursFor, localTime, print, printJson, table } from '../../output.ts';
import { renderStatus } from '../../views/status.ts';
import { watch } from '../../watch.ts';

export function historyCommand(): Command {
  return command('history', "list a deployment's revisions", 'history -d shop', deploymentFlags(), jsonFlags()).action(
    async (flags: DeploymentFlags & JsonFlags) => {
      const revisions = await get<RevisionSummary[]>(`${await deploymentPath(flags.deployment)}/revisions`);
      if (flags.json) return printJson(revisions);
      const rows = revisions.map(({ revision, createdAt, current, good, changed }) => [
        String(revision),
        localTime(createdAt),
        [...(current ? ['current'] : []), good ? 'good' : 'not rolled out'].join(', '),
        changed.join(', '),
      ]);
      print(table(coloursFor(process.stdout), ['Revision', 'Deployed', 'State', 'Changed'], rows));
    },
  );
}

export function rollbackCommand(): Command {
  return command(
    'rollback',
    'roll a deployment back to an earlier revision',
    'rollback 3',
    deploymentFlags(),
    removalFlags(),
    operationFlags(),
  )
    .argument('[revision]', 'by default, the last good one', wholeNumber)
    .option('--prune', 'also remove what that revision does not have')
    .action(
      async (
        revision: number | undefined,
        flags: DeploymentFlags & RemovalFlags & OperationFlags & { prune?: boolean },
      ) => {
        const path = await deploymentPath(flags.deployment);
        const started = await postWithConsent(`${path}/rollback`, { revision, prune: flags.prune }, flags);
        await watch(started, flags, {
          onDone: async () => print(renderStatus(await get<Status>(path), coloursFor(process.stdout))),
        });
      },
    );
}
