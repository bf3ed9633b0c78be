import type { Command } from 'commander';
import type { Started } from '../../../model/api/requests.ts';
import { deploymentPath, post } from '../../client/client.ts';
import {
  command,
  type DeploymentFlags,
  deploymentFlags,
  type JsonFlags,
  jsonFlags,
  type OperationFlags,
  operationFlags,
} from '../../flags.ts';
import { print, printJson } from '../../output.ts';
import { watch } from '../../watch.ts';

export function pauseCommands(): Command[] {
  return [
    command(
      'pause',
      'keep services running, and hold rollouts, repairs, healing, scaling and deploys',
      'pause -d shop',
      deploymentFlags(),
      jsonFlags(),
    ).action(async (flags: DeploymentFlags & JsonFlags) => {
      await post(`${await deploymentPath(flags.deployment)}/pause`, {});
      if (flags.json) printJson({ state: 'paused' });
      else print('Paused. "billet resume" carries on.');
    }),
    command(
      'resume',
      'carry on after a pause, or promote canaries',
      'resume -d shop',
      deploymentFlags(),
      operationFlags(),
    ).action(async (flags: DeploymentFlags & OperationFlags) => {
      const started = await post<Started>(`${await deploymentPath(flags.deployment)}/resume`, {});
      await watch(started, flags, {
        onDone: ({ message }) => print(message ? `Resumed, and paused again: ${message}` : 'Resumed.'),
      });
    }),
  ];
}
