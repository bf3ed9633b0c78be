// A daemon here is one process to a folder, which holds the folder's lock and listens on its socket.
import { spawn } from 'node:child_process';
import {
  closeSync,
  copyFileSync,
  existsSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeSync,
} from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { BilletError, errnoOf, messageOf } from '../../model/errors.ts';
import { lockHolder, tryLock } from '../files/lock.ts';
import { baseEnvironment } from './environment.ts';
import { lastLines } from './run.ts';
import type { SystemdUnit } from './systemd.ts';

/** The pipe on which a daemon tells its starter why it cannot serve. It closes it once it does. */
const STARTER = 3;
/** The kernel's limit on a socket's path is 107 bytes, and Node cuts a longer one without a word. */
const MAX_SOCKET_PATH = 100;
const MAX_LOG_SIZE = 5 << 20;
const START_TIMEOUT = 30_000;

/** Runs `use` with a path to the folder's socket that fits, however long the folder's own is. */
export async function withSocketPath<T>(folder: string, use: (path: string) => Promise<T>): Promise<T> {
  const path = join(folder, 'socket');
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return use(path);
  const fd = openSync(folder, 'r');
  return use(`/proc/self/fd/${fd}/socket`).finally(() => closeSync(fd));
}

/** Nothing, when nobody listens. */
export async function connectToDaemon(folder: string): Promise<Socket | undefined> {
  const open = (path: string): Promise<Socket> =>
    new Promise((resolve, reject) => {
      const socket = connect(path, () => resolve(socket)).on('error', reject);
    });
  try {
    return await withSocketPath(folder, open);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ECONNREFUSED', 'ECONNRESET', 'EAGAIN'].includes(errnoOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** Connects to the folder's daemon. If none runs, starts Node with what `prepare` gives, as `unit` if there is one. */
export async function reachDaemon(folder: string, prepare: () => string[], unit?: SystemdUnit): Promise<Socket> {
  const deadline = Date.now() + START_TIMEOUT;
  while (Date.now() < deadline) {
    const socket = await connectToDaemon(folder);
    if (socket) return socket;
    // A holder that does not listen is on its way up or down.
    if (lockHolder(folder)) await sleep(10);
    else if (unit) await startUnit(folder, prepare(), unit);
    else await startDaemon(folder, prepare());
  }
  throw new BilletError(
    'unavailable',
    `process ${lockHolder(folder)?.pid} holds ${folder} but does not answer; end it and try again`,
  );
}

/** Copied and not renamed, since it may be open already. */
function freshLog(folder: string): string {
  const path = join(folder, 'log');
  try {
    if (statSync(path).size <= MAX_LOG_SIZE) return path;
    copyFileSync(path, `${path}.1`);
    truncateSync(path);
  } catch {
    // There is no log yet, or no room for a copy. Neither may keep the daemon from starting.
  }
  return path;
}

/** Has systemd start the daemon at boot. */
export function installDaemon(folder: string, args: string[], unit: SystemdUnit): Promise<void> {
  return unit.install([process.execPath, ...args], join(folder, 'log'));
}

async function startUnit(folder: string, args: string[], unit: SystemdUnit): Promise<void> {
  const logPath = freshLog(folder);
  await installDaemon(folder, args, unit);
  await unit.start();
  for (let look = 1; !lockHolder(folder) || !existsSync(join(folder, 'socket')); look++) {
    await sleep(10);
    if (look % 100 > 0 || (await unit.isActive())) continue;
    const why = existsSync(logPath) ? lastLines(readFileSync(logPath, 'utf8')).at(-1) : undefined;
    throw new BilletError('unavailable', `${why ?? 'it ended at once'}; see "${unit.statusCommand}"`);
  }
}

async function startDaemon(folder: string, args: string[]): Promise<void> {
  const logPath = freshLog(folder);
  const log = openSync(logPath, 'a', 0o600);
  const child = spawn(process.execPath, args, {
    cwd: '/',
    env: baseEnvironment(),
    detached: true,
    stdio: ['ignore', log, log, 'pipe'],
  });
  closeSync(log);
  child.on('error', () => {}).unref();
  const answer = (await (child.stdio[STARTER] as Readable).toArray()).join('');
  if (answer !== 'ok') throw new BilletError('unavailable', answer || `it ended at once; see ${logPath}`);
}

/** For a daemon that `reachDaemon` has started. */
export async function serveAsDaemon(folder: string, prepare: () => Promise<Server>): Promise<void> {
  const tell = (answer: string): void => {
    // systemd sets this, and gives it no pipe.
    if (process.env.INVOCATION_ID) {
      if (answer !== 'ok') console.error(answer);
      return;
    }
    try {
      writeSync(STARTER, answer);
      closeSync(STARTER);
    } catch {
      // Its starter has gone, which changes nothing.
    }
  };
  try {
    // Of two that race the loser just leaves, and its starter uses the winner.
    const server = await becomeDaemon(folder, prepare);
    tell('ok');
    if (!server) process.exit(0);
  } catch (error) {
    tell(messageOf(error));
    process.exit(1);
  }
}

/** Takes the lock, sets up with `prepare`, and listens. Gives nothing if another process has the lock. */
async function becomeDaemon(folder: string, prepare: () => Promise<Server>): Promise<Server | undefined> {
  process.umask(0o022);
  // A full disk must not turn a line of the log into a crash.
  process.stderr.on('error', () => {});
  if (!tryLock(folder)) return undefined;
  const server = await prepare();
  // Holding the lock proves an old socket stale.
  rmSync(join(folder, 'socket'), { force: true });
  await withSocketPath(
    folder,
    (path) => new Promise<void>((resolve, reject) => server.once('error', reject).listen(path, resolve)),
  );
  // Once its folder has been deleted, a successor could run beside it.
  setInterval(() => lockHolder(folder)?.pid === process.pid || process.exit(1), 5000).unref();
  return server;
}
