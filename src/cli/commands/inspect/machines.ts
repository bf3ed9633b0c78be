import { spawnSync } from 'node:child_process';
import type { Command } from 'commander';
import type { Finding } from '../../../model/api/audit.ts';
import { BilletError } from '../../../model/errors.ts';
import { deploymentPath, get, post } from '../../client/client.ts';
import { command, type DeploymentFlags, deploymentFlags, type JsonFlags, jsonFlags } from '../../flags.ts';
import { coloursFor, oneLine, print, printJson, table } from '../../output.ts';

export function machineCommands(): Command[] {
  return [
    command('ssh', "open a shell on a machine, or in a unit's directory", 'ssh web/0', deploymentFlags())
      .argument('<target>', 'a machine, a unit, or an application that has one unit')
      .argument('[command...]', 'a program to run instead, after --; a single word goes to sh -c')
      .action(ssh),
    command('audit', 'compare the locations with the records', 'audit', jsonFlags()).action(audit),
  ];
}

async function ssh(target: string, words: string[], { deployment }: DeploymentFlags): Promise<void> {
  const request = {
    target,
    command: words.length === 1 ? ['sh', '-c', ...words] : words,
    terminal: Boolean(process.stdin.isTTY && process.stdout.isTTY),
  };
  const [program = '', ...args] = await post<string[]>(`${await deploymentPath(deployment)}/shell`, request);
  // Ctrl-C is for the shell.
  process.on('SIGINT', () => {});
  const { status, error } = spawnSync(program, args, { stdio: 'inherit' });
  if (error) throw new BilletError('failed', `cannot run ${program}: ${error.message}`);
  process.exitCode = status ?? 1;
}

async function audit({ json }: JsonFlags): Promise<void> {
  const findings = await get<Finding[]>('/audit');
  if (json) return printJson(findings);
  if (findings.length === 0) return print('The locations match the records.');
  const rows = findings.map(({ kind, location, place, deployment = '', machine = '', message }) =>
    [kind, location, place, deployment, machine, message].map(oneLine),
  );
  print(table(coloursFor(process.stdout), ['Finding', 'Location', 'Place', 'Deployment', 'Machine', 'Message'], rows));
}
