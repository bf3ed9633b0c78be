// A unit's folder, and the user who owns it.
import { lstatSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { BilletError } from '../../model/errors.ts';
import { mountWithin } from '../../system/files/mounts.ts';
import { baseEnvironment } from '../../system/processes/environment.ts';
import { type RunResult, run } from '../../system/processes/run.ts';
import { findUser, isRoot, type User } from '../../system/processes/users.ts';

/** Nothing when the unit runs as the agent's own user, as it always does under an agent that is not root. */
export function userFor(name: string | undefined): User | undefined {
  const user = name !== undefined && isRoot() ? findUser(name) : undefined;
  return user?.uid === 0 ? undefined : user;
}

/** Makes the user and the folder if they are missing. */
export async function prepareFolder(dir: string, userName: string | undefined): Promise<User | undefined> {
  if (userName !== undefined && isRoot() && !findUser(userName)) {
    // It gets no home, since its units' folders come and go. It gets a shell, since start scripts call `su`.
    const flags = ['--system', '--user-group', '--no-create-home', '--home-dir', '/nonexistent', '--shell', '/bin/sh'];
    // useradd looks for the name before it locks, so of two at once the second would give the user another uid.
    const { output } = await system(['flock', '/etc/.pwd.lock', 'useradd', ...flags, '--', userName]);
    // Another unit may have made it first, so the outcome is looked up rather than read from the status.
    if (!findUser(userName)) throw new BilletError('failed', `cannot make the user ${userName}`, output);
  }
  const user = userFor(userName);
  mkdirSync(dir, { recursive: true });
  if (isRoot()) await handOver(dir, user ?? { uid: 0, gid: 0 });
  if (user) await checkReach(dir, user);
  return user;
}

async function handOver(dir: string, { uid, gid }: { uid: number; gid: number }): Promise<void> {
  const before = lstatSync(dir);
  if (before.uid === uid) return;
  // Only what the old owner had changes hands, and links are not followed.
  const { code, output } = await system(['chown', '-hRP', `--from=${before.uid}`, `${uid}:${gid}`, '--', dir]);
  if (code !== 0) throw new BilletError('failed', `cannot change the owner of ${dir}`, output);
}

async function checkReach(dir: string, user: User): Promise<void> {
  let closed: string | undefined;
  for (let path = dirname(dir); path !== '/'; path = dirname(path))
    if ((statSync(path).mode & 0o001) === 0) closed = path;
  if (!closed || (await run(['test', '-x', dir], { env: baseEnvironment(), user })).code === 0) return;
  const advice = `let others through it (chmod o+x), or set BILLET_HOME elsewhere`;
  throw new BilletError('failed', `the user ${user.name} cannot reach ${dir}, since ${closed} is closed; ${advice}`);
}

/** With `rm`, which cannot be led astray by a folder that turns into a link while it works. */
export async function removeFolder(dir: string): Promise<void> {
  const mounted = lstatSync(dir, { throwIfNoEntry: false })?.isDirectory() && mountWithin(realpathSync.native(dir));
  if (mounted)
    throw new BilletError('failed', `cannot remove ${dir}: a file system is mounted at ${mounted}; unmount it`);
  if ((await system(['rm', '-rf', '--', dir])).code === 0) return;
  // Build tools leave read-only folders, which stop anyone but root.
  if (!isRoot()) await system(['chmod', '-R', 'u+rwX', '--', dir]);
  const { code, output } = await system(['rm', '-rf', '--', dir]);
  if (code !== 0) throw new BilletError('failed', `cannot remove ${dir}: ${output[0]}`);
}

function system(command: string[]): Promise<RunResult> {
  return run(command, { env: baseEnvironment() });
}
