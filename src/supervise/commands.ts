// How a unit's commands run: as its user, in its directory, with their output in its log.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { Command, TimedCommand } from '../model/blueprint/workload.ts';
import { BilletError } from '../model/errors.ts';
import { formatDuration } from '../model/util/duration.ts';
import { argvOf, describeEnd, type RunOptions, type RunResult, run } from '../system/processes/run.ts';
import type { User } from '../system/processes/users.ts';
import type { UnitLog } from './log/log.ts';

export interface CommandContext {
  dir: string;
  env: Record<string, string>;
  /** Set only when the user differs from the agent's. */
  user?: User;
  log: UnitLog;
  /** Wraps the command so that the processes that it leaves running can be ended later. */
  track?(command: Command): { command: Command; env: Record<string, string> };
}

interface Prepared {
  command: Command;
  env: Record<string, string>;
  user?: User;
}

/** Variables that choose what code a program loads. No program may see them while it is still root. */
const LOADER_VARIABLE = /^(LD_|GCONV_PATH$|LOCPATH$)/;
const LOW_PORTS = ['--inh-caps=+net_bind_service', '--ambient-caps=+net_bind_service'];

let setprivPaths: string[] | undefined;

/** Finds util-linux's setpriv. BusyBox has a setpriv too, which cannot change user. */
function findSetpriv(): string | undefined {
  setprivPaths ??= ['/usr/bin/setpriv', '/bin/setpriv'].filter(
    (path) => existsSync(path) && spawnSync(path, ['--help'], { env: {} }).stdout?.includes('--init-groups'),
  );
  return setprivPaths[0];
}

/**
 * Wraps a command in setpriv to run it as the unit's user. Node's own `uid` option drops supplementary groups, and `su`
 * opens a login session that leaves the cgroup.
 */
function asUser(command: Command, { env, user }: CommandContext): Prepared {
  const setpriv = user && findSetpriv();
  if (!user || !setpriv) return { command, env, user };
  const variables = Object.entries(env);
  // The user may listen on a port below 1024 if the unit declares one.
  const lowPorts = variables.some(([name, value]) => name.startsWith('BILLET_PORT_') && Number(value) < 1024);
  const late = variables.filter(([name]) => LOADER_VARIABLE.test(name)).map(([name, value]) => `${name}=${value}`);
  const change = [
    setpriv,
    `--reuid=${user.uid}`,
    `--regid=${user.gid}`,
    '--init-groups',
    ...(lowPorts ? LOW_PORTS : []),
    '--',
  ];
  return {
    command: [...change, ...(late.length > 0 ? ['/usr/bin/env', ...late] : []), ...argvOf(command)],
    env: Object.fromEntries(variables.filter(([name]) => !LOADER_VARIABLE.test(name))),
  };
}

/** The command, environment and user to spawn for a command of the unit. */
export function prepare(command: Command, context: CommandContext): Prepared {
  const prepared = asUser(command, context);
  const tracked = context.track?.(prepared.command);
  return { ...prepared, command: tracked?.command ?? prepared.command, env: { ...prepared.env, ...tracked?.env } };
}

export type CommandOptions = Pick<RunOptions, 'timeout' | 'signal' | 'onOutput' | 'onSpawn' | 'exitStatusFd'>;

/** Runs a command of the unit, and leaves its output out of the log. */
export function runInUnit(command: Command, context: CommandContext, options: CommandOptions): Promise<RunResult> {
  const { command: prepared, env, user } = prepare(command, context);
  return run(prepared, { ...options, cwd: context.dir, env, user, mask: context.log.mask });
}

/** Runs a command of the unit, and streams its output to the log as well. */
export function runLogged(command: Command, context: CommandContext, options: CommandOptions): Promise<RunResult> {
  return runInUnit(command, context, {
    ...options,
    onOutput(text, stream) {
      context.log.write(text);
      return options.onOutput?.(text, stream);
    },
  });
}

/**
 * Runs a command with its output logged, and throws if it fails. `what` names it in the error: "the pre-start hook".
 */
export async function runStep(
  what: string,
  step: TimedCommand,
  context: CommandContext,
  signal?: AbortSignal,
): Promise<void> {
  const result = await runLogged(step.run, context, { timeout: step.timeout, signal });
  const failure = failureOf(what, result, step.timeout);
  if (failure) throw failure;
}

/** The error for a command that has not succeeded. `what` names the command. */
export function failureOf(what: string, result: RunResult, timeout?: number): BilletError | undefined {
  if (result.code === 0) return undefined;
  const limit = result.timedOut && timeout ? ` after ${formatDuration(timeout)}` : '';
  return new BilletError('failed', `${what} ${describeEnd(result)}${limit}`, result.output);
}
