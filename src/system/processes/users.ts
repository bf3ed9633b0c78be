import { spawnSync } from 'node:child_process';

export interface User {
  name: string;
  uid: number;
  gid: number;
  home: string;
}

/** Where commands are looked for. Agents and services never inherit a PATH. */
export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

/** Finds a user by name or number. It asks the name service, so that users from LDAP count too. */
export function findUser(user: string): User | undefined {
  const { status, stdout } = spawnSync('getent', ['passwd', '--', user], {
    encoding: 'utf8',
    env: { PATH: SYSTEM_PATH },
  });
  if (status !== 0) return undefined;
  const [name = user, , uid, gid, , home = '/'] = stdout.trim().split(':');
  return { name, uid: Number(uid), gid: Number(gid), home };
}
