// Creates and removes a unit's directory, and creates the user who owns it.
import { lstatSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { BilletError } from '../../model/errors.ts';
import { mountWithin } from '../../system/files/mounts.ts';
import { baseEnvironment } from '../../system/processes/environment.ts';
import { type RunResult, run } from '../../system/processes/run.ts';
import { findUser, isRoot, type User } from '../../system/processes/users.ts';

/** The user to run as. Undefined if that is the agent's own user, as it always is when the agent is not root. */
export function userFor(name: string | undefined): User | undefined {
  const user = name !== undefined && isRoot() ? findUser(name) : undefined;
  return user?.uid === 0 ? undefined : user;
}

/** Creates the user and the directory if they are missing, and gives the directory to the user. */
export async function prepareDirectory(dir: string, userName: string | undefined): Promise<User | undefined> {
  if (userName !== undefined && isRoot() && !findUser(userName)) {
    // The user gets no home, because unit directories come and go. It gets a shell, because start scripts call `su`.
    const flags = ['--system', '--user-group', '--no-create-home', '--home-dir', '/nonexistent', '--shell', '/bin/sh'];
    // useradd checks the name before it takes its lock, so without flock a concurrent call could change the user's uid.
    const { output } = await system(['flock', '/etc/.pwd.lock', 'useradd', ...flags, '--', userName]);
    // Another unit may have created the user first, so look the user up and ignore the exit status.
    if (!findUser(userName)) throw new BilletError('failed', `cannot make the user ${userName}`, output);
  }
  const user = userFor(userName);
  mkdirSync(dir, { recursive: true });
  if (isRoot()) await changeOwner(dir, user ?? { uid: 0, gid: 0 });
  if (user) await checkAccess(dir, user);
  return user;
}

async function changeOwner(dir: string, { uid, gid }: { uid: number; gid: number }): Promise<void> {
  const before = lstatSync(dir);
  if (before.uid === uid) return;
  // Change only the files that the old owner had, and follow no links.
  const { code, output } = await system(['chown', '-hRP', `--from=${before.uid}`, `${uid}:${gid}`, '--', dir]);
  if (code !== 0) throw new BilletError('failed', `cannot change the owner of ${dir}`, output);
}

/** Throws if a parent directory's mode keeps the user out of `dir`. */
async function checkAccess(dir: string, user: User): Promise<void> {
  let closed: string | undefined;
  for (let path = dirname(dir); path !== '/'; path = dirname(path))
    if ((statSync(path).mode & 0o001) === 0) closed = path;
  if (!closed || (await run(['test', '-x', dir], { env: baseEnvironment(), user })).code === 0) return;
  const advice = `let others through it (chmod o+x), or set BILLET_HOME elsewhere`;
  throw new BilletError('failed', `the user ${user.name} cannot reach ${dir}, since ${closed} is closed; ${advice}`);
}

/** Deletes a unit's directory. It uses `rm`, which is safe against a directory being swapped for a link meanwhile. */
export async function removeDirectory(dir: string): Promise<void> {
  const mounted = lstatSync(dir, { throwIfNoEntry: false })?.isDirectory() && mountWithin(realpathSync.native(dir));
  if (mounted)
    throw new BilletError('failed', `cannot remove ${dir}: a file system is mounted at ${mounted}; unmount it`);
  if ((await system(['rm', '-rf', '--', dir])).code === 0) return;
  // Build tools leave read-only directories, which stop anyone but root.
  if (!isRoot()) await system(['chmod', '-R', 'u+rwX', '--', dir]);
  const { code, output } = await system(['rm', '-rf', '--', dir]);
  if (code !== 0) throw new BilletError('failed', `cannot remove ${dir}: ${output[0]}`);
}

function system(command: string[]): Promise<RunResult> {
  return run(command, { env: baseEnvironment() });
}
