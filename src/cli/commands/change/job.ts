import type { Command } from 'commander';
import type { Job, JobRequest, Started } from '../../../model/api/requests.ts';
import { BilletError } from '../../../model/errors.ts';
import { deploymentPath, post } from '../../client/client.ts';
import { command, type DeploymentFlags, deploymentFlags, type OperationFlags, operationFlags } from '../../flags.ts';
import { PrefixedLines } from '../../output.ts';
import { watch } from '../../watch.ts';

type Flags = DeploymentFlags & OperationFlags;

const TARGET = 'an application, a unit or a machine';
const EXEC_TIMEOUT_MS = 3_600_000;

export function jobCommands(): Command[] {
  return [
    command(
      'run',
      "run one of an application's actions",
      'run db/0 backup to=/srv/backups',
      deploymentFlags(),
      operationFlags(),
    )
      .argument('<target>', TARGET)
      .argument('<action>')
      .argument('[name=value...]', "the action's parameters")
      .action((target: string, action: string, pairs: string[], flags: Flags) =>
        runJob(target, { kind: 'run', action, params: Object.fromEntries(pairs.map(splitPair)) }, flags),
      ),
    command(
      'exec',
      "run a command in units' directories, as their user",
      'exec web -- ls -l',
      deploymentFlags(),
      operationFlags(),
    )
      .argument('<target>', TARGET)
      .argument('<command...>', 'a program and its arguments, after --; a single one goes to sh -c')
      .action((target: string, words: string[], { timeout = EXEC_TIMEOUT_MS, ...flags }: Flags) =>
        // The timeout ends the remote command, so waiting for that command needs no timeout of its own.
        runJob(target, { kind: 'exec', command: words.length === 1 ? ['sh', '-c', ...words] : words, timeout }, flags),
      ),
  ];
}

function splitPair(pair: string): [string, string] {
  const equals = pair.indexOf('=');
  if (equals < 1) throw new BilletError('invalid', `cannot read the parameter "${pair}": write NAME=VALUE`);
  return [pair.slice(0, equals), pair.slice(equals + 1)];
}

async function runJob(target: string, job: Job, flags: Flags): Promise<void> {
  const request: JobRequest = { target, job, detach: flags.detach ?? false };
  const started = await post<Started>(`${await deploymentPath(flags.deployment)}/jobs`, request);
  const stderr = new PrefixedLines(process.stderr);
  const streams = { stdout: flags.json ? stderr : new PrefixedLines(process.stdout), stderr };
  await watch(started, flags, {
    // One unit's output is left as it is, so that it can go into a pipe.
    onOutput: ({ unit, stream, text }) => streams[stream].write(started.units?.length === 1 ? '' : `${unit} | `, text),
  });
}
