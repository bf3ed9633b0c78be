import type { Command } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { argvOf, type RunResult, run } from '../../system/processes/run.ts';
import type { Ownership } from '../disk/directory.ts';
import { refuse } from '../resource/attributes.ts';
import type { Evaluation } from '../resource/evaluation.ts';
import type { RunContext } from '../resource/run-context.ts';
import { commandFailure, requireRoot, TOOL_ENV } from './commands.ts';
import { systemLock } from './locks.ts';

function isId(name: string): boolean {
  return /^\d+$/.test(name);
}

/** The fields of one account entry. It asks the name service, so that accounts from LDAP count too. */
export function lookUp(
  context: RunContext,
  database: 'passwd' | 'group' | 'shadow',
  key: string,
): Promise<string[] | undefined> {
  return context.cached(`${database}:${key}`, async () => {
    const { code, stdout } = await run(['getent', database, '--', key], { env: TOOL_ENV, signal: context.signal });
    return code === 0 ? stdout.replace(/\n$/, '').split(':') : undefined;
  });
}

/** The number of a user or group, which need not exist if it is given as a number. */
export async function idOf(context: RunContext, kind: 'user' | 'group', name: string): Promise<number> {
  if (isId(name)) return Number(name);
  if (name === 'root') return 0;
  const entry = await lookUp(context, kind === 'user' ? 'passwd' : 'group', name);
  if (entry) return Number(entry[2]);
  throw new BilletError('not-found', `there is no ${kind} "${name}"; declare it, or correct the name`);
}

/** Resolves `owner` and `group` to ids. Under noop the run may not have created an account, which then gets -1. */
export async function ownershipOf(
  context: RunContext,
  { owner, group }: { owner?: string; group?: string },
  noop: boolean,
): Promise<Ownership> {
  const find = (kind: 'user' | 'group', name: string): Promise<number> =>
    idOf(context, kind, name).catch((error) => (noop ? -1 : Promise.reject(error)));
  return {
    uid: owner === undefined ? undefined : await find('user', owner),
    gid: group === undefined ? undefined : await find('group', group),
  };
}

export function checkAccountName(name: string): void {
  if (!/^[^\s:,/\0-][^\s:,/\0]*$/.test(name) || isId(name)) refuse(`"${name}" cannot be the name of an account`);
}

/** The exit status of useradd and groupadd when the name is taken. */
const NAME_IN_USE = 9;
/** The exit statuses with which the account tools fail before they write anything. */
const UNTOUCHED = [2, 3, 4, 6, 8, NAME_IN_USE];

function runAccountTool(context: RunContext, evaluation: Evaluation, command: Command, env = {}): Promise<RunResult> {
  requireRoot('change an account');
  // An abort must not leave the account files half written, or locked.
  return systemLock.run(async () => {
    // useradd looks for the name before it locks, so of two agents at once the second would give the user another uid.
    const locked = ['flock', '/etc/.pwd.lock', ...argvOf(command)];
    const result = await evaluation.run(locked, { env: { ...TOOL_ENV, ...env }, signal: undefined });
    evaluation.altered ||= !UNTOUCHED.includes(result.code ?? 0);
    return result;
  }, context.signal);
}

export function changeAccount(
  context: RunContext,
  evaluation: Evaluation,
  message: string,
  command: Command,
  env = {},
): Promise<void> {
  return evaluation.change(message, async () => {
    const result = await runAccountTool(context, evaluation, command, env);
    if (result.code !== 0) throw commandFailure(typeof command === 'string' ? message : `${command[0]}`, result);
  });
}

/** Runs useradd or groupadd. It also succeeds if another agent on this machine has just added the same account. */
export function addAccount(context: RunContext, evaluation: Evaluation, argv: string[]): Promise<void> {
  const [tool = '', name = ''] = [argv[0], argv.at(-1)];
  return evaluation.change('create', async () => {
    const result = await runAccountTool(context, evaluation, argv);
    const exists =
      result.code === NAME_IN_USE && (await lookUp(context, tool === 'useradd' ? 'passwd' : 'group', name));
    if (result.code !== 0 && !exists) throw commandFailure(tool, result);
  });
}
