import type { Command } from 'commander';
import { deploymentPath, get } from '../../client/client.ts';
import { command, type DeploymentFlags, deploymentFlags, type JsonFlags, jsonFlags } from '../../flags.ts';
import { print, printJson } from '../../output.ts';

const EXAMPLE = 'secret show db_password';

export function secretCommand(): Command {
  const show = command('show', "print a secret input's value", EXAMPLE, deploymentFlags(), jsonFlags())
    .argument('<name>')
    .action(async (name: string, flags: DeploymentFlags & JsonFlags) => {
      const { value } = await get<{ value: string }>(
        `${await deploymentPath(flags.deployment)}/secrets/${encodeURIComponent(name)}`,
      );
      if (flags.json) printJson({ name, value });
      else print(value);
    });
  return command('secret', 'show a secret, on purpose', EXAMPLE).addCommand(show);
}
