import { userInfo } from 'node:os';
import { dirname } from 'node:path';
import { SYSTEM_PATH } from './users.ts';

function currentUser(): { username: string; homedir: string } {
  try {
    return userInfo();
  } catch {
    // Containers often run as a uid that has no entry.
    return { username: String(process.getuid?.()), homedir: '/' };
  }
}

/**
 * The whole environment that controllers, agents and services start with. Nothing is inherited from whoever started
 * them.
 */
export function baseEnvironment(): Record<string, string> {
  const { username, homedir } = currentUser();
  const nodeDirectory = dirname(process.execPath);
  const PATH = SYSTEM_PATH.split(':').includes(nodeDirectory) ? SYSTEM_PATH : `${nodeDirectory}:${SYSTEM_PATH}`;
  return { PATH, HOME: homedir, USER: username, LOGNAME: username, LANG: 'C.UTF-8' };
}
