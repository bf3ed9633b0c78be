import type { Reference } from '../model/catalog.ts';
import { BilletError } from '../model/errors.ts';
import { run } from '../system/run.ts';
import { SYSTEM_PATH } from '../system/users.ts';
import type { Host } from './host.ts';

export function isId(name: string): boolean {
  return /^\d+$/.test(name);
}

/** The fields of one entry, from the name service, so that accounts from LDAP count too. */
export function lookUp(
  host: Host,
  database: 'passwd' | 'group' | 'shadow',
  key: string,
): Promise<string[] | undefined> {
  return host.remember(`${database}:${key}`, async () => {
    const { code, stdout } = await run(['getent', database, '--', key], {
      env: { PATH: SYSTEM_PATH },
      signal: host.signal,
    });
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
