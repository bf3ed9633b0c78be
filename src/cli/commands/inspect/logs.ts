import type { Command } from 'commander';
import type { LogLines } from '../../../model/api/requests.ts';
import { Disconnected, deploymentPath, follow, onlyWatch } from '../../client/client.ts';
import { command, type DeploymentFlags, deploymentFlags, type JsonFlags, jsonFlags, wholeNumber } from '../../flags.ts';
import { coloursFor, PrefixedLines, print, tell } from '../../output.ts';

interface Flags extends DeploymentFlags, JsonFlags {
  follow?: boolean;
  lines: number;
}

export function logsCommand(): Command {
  return command('logs', "print units' output", 'logs web -f', deploymentFlags(), jsonFlags())
    .argument('[target]', 'an application, a unit or a machine; by default, all')
    .option('-f, --follow', 'go on printing what comes')
    .option('-n, --lines <count>', "how many of each unit's last lines", wholeNumber, 100)
    .action(async (target: string | undefined, flags: Flags) => {
      const path = await deploymentPath(flags.deployment);
      for (let { lines } = flags; ; lines = 0) {
        try {
          return await printLogs(path, target, { ...flags, lines });
        } catch (error) {
          if (!flags.follow || !(error instanceof Disconnected)) throw error;
          onlyWatch();
        }
      }
    });
}

async function printLogs(path: string, target: string | undefined, flags: Flags): Promise<void> {
  const query = new URLSearchParams({
    target: target ?? '',
    lines: String(flags.lines),
    follow: String(flags.follow ?? false),
  });
  const output = new PrefixedLines(process.stdout);
  const colours = coloursFor(process.stdout);
  for await (const { unit, text, error } of follow<LogLines>(`${path}/logs?${query}`)) {
    if (error) {
      tell(`error: cannot read the log of ${unit}: ${error}`);
      process.exitCode = 1;
    } else if (flags.json) print(JSON.stringify({ unit, text }));
    else await output.write(unit === target ? '' : colours.dim(`${unit} | `), text);
  }
}
