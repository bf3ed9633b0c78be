import type { Command } from 'commander';
import type { RevisionSummary } from '../../../model/api/requests.ts';
import { deploymentPath, get } from '../../client/client.ts';
import {
  command,
  type DeploymentFlags,
  deploymentFlags,
  type JsonFlags,
  jsonFlags,
  operationFlags,
  removalFlags,
  wholeNumber,
} from '../../flags.ts';
import { coloursFor, localTime, print, printJson, table } from '../../output.ts';
import type { RollbackFlags } from './rollback.ts';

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
    .argument('[revision]', 'by default, the one before the last change', wholeNumber)
    .option('--application <name>', 'take back only this application')
    .option('--with-secrets', 'give secrets the values that they had then')
    .option('--prune', 'also remove what that revision does not have')
    .option('--dry-run', 'print the plan, and change nothing')
    .action(async (revision: number | undefined, flags: RollbackFlags) =>
      (await import('./rollback.ts')).rollback(revision, flags),
    );
}
