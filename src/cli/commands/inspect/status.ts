import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Status } from '../../../model/api/status.ts';
import { isBilletError } from '../../../model/errors.ts';
import { deploymentPath, get, onlyWatch } from '../../client/client.ts';
import { command, type DeploymentFlags, deploymentFlags, type JsonFlags, jsonFlags } from '../../flags.ts';
import { coloursFor, isTerminal, print, printJson, tell } from '../../output.ts';
import { renderStatus } from '../../views/status.ts';

const WATCH_INTERVAL_MS = 250;

export function statusCommand(): Command {
  return command(
    'status',
    "show a deployment's units, machines and relations",
    'status shop --watch',
    deploymentFlags(),
    jsonFlags(),
  )
    .argument('[name]', 'the deployment, when there are several')
    .option('--watch', 'follow it; with --json, print a line for each change')
    .action(async (name: string | undefined, flags: DeploymentFlags & JsonFlags & { watch?: boolean }) => {
      const path = await deploymentPath(name ?? flags.deployment);
      const status = await get<Status>(path);
      if (flags.watch) await watchStatus(path, status, flags);
      else if (flags.json) printJson(status);
      else print(renderStatus(status, coloursFor(process.stdout)));
    });
}

async function watchStatus(path: string, first: Status, { json }: JsonFlags): Promise<void> {
  const live =
    !json && isTerminal(process.stdout)
      ? (await import('../../views/live-lines.ts')).liveLines(process.stdout)
      : undefined;
  const ifGone = (error: unknown): undefined => {
    if (!isBilletError(error) || error.code !== 'not-found') throw error;
  };
  onlyWatch();
  let shown = '';
  for (let status: Status | undefined = first; status; status = await get<Status>(path).catch(ifGone)) {
    const text = json ? JSON.stringify(status) : `${renderStatus(status, coloursFor(process.stdout))}\n`;
    if (text !== shown) (live?.draw ?? print)(text);
    shown = text;
    await sleep(WATCH_INTERVAL_MS);
  }
  tell(`${first.deployment} has been destroyed.`);
}
