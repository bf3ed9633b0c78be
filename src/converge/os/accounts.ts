import type { Command } from '../../model/blueprint/workload.ts';
import type { Reference } from '../../model/catalog/catalog.ts';
import { BilletError } from '../../model/errors.ts';
import { argvOf, type RunResult, run } from '../../system/processes/run.ts';
import { refuse } from '../resource/attributes.ts';
import type { Visit } from '../resource/evaluation.ts';
import type { Host } from '../resource/run-context.ts';
import { commandFailure, needRoot, TOOL_ENV } from './commands.ts';
import { systemLock } from './locks.ts';

function isId(name: string): boolean {
  return /^\d+$/.test(name);
}

/** The fields of one entry, from the name service, so that accounts from LDAP count too. */
export function lookUp(
  host: Host,
  database: 'passwd' | 'group' | 'shadow',
  key: string,
): Promise<string[] | undefined> {
  return host.remember(`${database}:${key}`, async () => {
    const { code, stdout } = await run(['getent', database, '--', key], { env: TOOL_ENV, signal: host.signal });
    return code === 0 ? stdout.replace(/\n$/, '').split(':') : undefined;
  });
}

/** The number of a user or group, which need not exist if it is given as a number. */
export async function idOf(host: Host, kind: 'user' | 'group', name: string): Promise<number> {
  if (isId(name)) return Number(name);
  if (name === 'root') return 0;
  const entry = await lookUp(host, kind === 'user' ? 'passwd' : 'group', name);
  if (entry) return Number(entry[2]);
  throw new BilletError('not-found', `there is no ${kind} "${name}"; declare it, or correct the name`);
}

export interface Ownership {
  uid?: number;
  gid?: number;
}

/** Under noop an account may be one that the run would have made: it gets a number that no file has. */
export async function ownershipOf(
  host: Host,
  { owner, group }: { owner?: string; group?: string },
  noop: boolean,
): Promise<Ownership> {
  const find = (kind: 'user' | 'group', name: string): Promise<number> =>
    idOf(host, kind, name).catch((error) => (noop ? -1 : Promise.reject(error)));
  return {
    uid: owner === undefined ? undefined : await find('user', owner),
    gid: group === undefined ? undefined : await find('group', group),
  };
}

export function accountsNamed(user: string | undefined, group: string | undefined): Reference[] {
  const accounts: Reference[] = [];
  if (user !== undefined) accounts.push({ type: 'user', title: user });
  if (group !== undefined) accounts.push({ type: 'group', title: group });
  return accounts;
}

export function checkAccountName(name: string): void {
  if (!/^[^\s:,/\0-][^\s:,/\0]*$/.test(name) || isId(name)) refuse(`"${name}" cannot be the name of an account`);
}

/** The exit status of useradd and groupadd when the name is taken. */
const NAME_IN_USE = 9;
/** Their exit statuses for giving up before they wrote anything. */
const UNTOUCHED = [2, 3, 4, 6, 8, NAME_IN_USE];

function runAccountTool(host: Host, visit: Visit, command: Command, env = {}): Promise<RunResult> {
  needRoot('change an account');
  // An abort must not leave the account files half written, or locked.
  return systemLock.run(async () => {
    // useradd looks for the name before it locks, so of two agents at once the second would give the user another uid.
    const locked = ['flock', '/etc/.pwd.lock', ...argvOf(command)];
    const result = await visit.run(locked, { env: { ...TOOL_ENV, ...env }, signal: undefined });
    visit.altered ||= !UNTOUCHED.includes(result.code ?? 0);
    return result;
  }, host.signal);
}

export function changeAccount(host: Host, visit: Visit, message: string, command: Command, env = {}): Promise<void> {
  return visit.change(message, async () => {
    const result = await runAccountTool(host, visit, command, env);
    if (result.code !== 0) throw commandFailure(typeof command === 'string' ? message : `${command[0]}`, result);
  });
}

/** Another agent on this machine may be adding the same account, and it does not matter who wins. */
export function addAccount(host: Host, visit: Visit, argv: string[]): Promise<void> {
  const [tool = '', name = ''] = [argv[0], argv.at(-1)];
  return visit.change('create', async () => {
    const result = await runAccountTool(host, visit, argv);
    const exists = result.code === NAME_IN_USE && (await lookUp(host, tool === 'useradd' ? 'passwd' : 'group', name));
    if (result.code !== 0 && !exists) throw commandFailure(tool, result);
  });
}
