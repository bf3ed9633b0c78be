import type { Command } from 'commander';
import type { DeploymentSummary } from '../../../model/api/status.ts';
import { get } from '../../client/client.ts';
import { command, type JsonFlags, jsonFlags } from '../../flags.ts';
import { coloursFor, paintState, print, printJson, table, tell } from '../../output.ts';

export function listCommand(): Command {
  return command('list', 'list the deployments', 'list --json', jsonFlags()).action(async ({ json }: JsonFlags) => {
    const deployments = await get<DeploymentSummary[]>('/deployments');
    if (json) return printJson(deployments);
    if (deployments.length === 0) return tell('There are no deployments.');
    const colours = coloursFor(process.stdout);
    print(
      table(
        colours,
        ['Deployment', 'State'],
        deployments.map(({ name, state }) => [name, paintState(colours, state)]),
      ),
    );
  });
}
