// Starts and reaches billet's daemons. Each directory has one daemon, which holds the directory's lock and listens on
// its socket.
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

/**
 * The pipe on which a daemon tells the process that started it "ok", or why it cannot serve. The daemon then closes it.
 */
const STARTUP_PIPE_FD = 3;
/** The kernel limits a socket's path to 107 bytes, and Node silently truncates a longer path. */
const MAX_SOCKET_PATH = 100;
const MAX_LOG_SIZE = 5 << 20;
const START_TIMEOUT_MS = 30_000;

/** Calls `use` with a path to the directory's socket that is short enough, however long the directory's own path is. */
export async function withSocketPath<T>(directory: string, use: (path: string) => Promise<T>): Promise<T> {
  const path = join(directory, 'socket');
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return use(path);
  const fd = openSync(directory, 'r');
  return use(`/proc/self/fd/${fd}/socket`).finally(() => closeSync(fd));
}

/** Connects to the directory's daemon. Returns `undefined` if none is listening. */
export async function connectToDaemon(directory: string): Promise<Socket | undefined> {
  const open = (path: string): Promise<Socket> =>
    new Promise((resolve, reject) => {
      const socket = connect(path, () => resolve(socket)).on('error', reject);
    });
  try {
    return await withSocketPath(directory, open);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ECONNREFUSED', 'ECONNRESET', 'EAGAIN'].includes(errnoOf(error) ?? '')) return undefined;
    throw error;
  }
}

/**
 * Connects to the directory's daemon. If none runs, starts the command that `prepare` gives, under `unit` if that is
 * given.
 */
export async function reachDaemon(directory: string, prepare: () => string[], unit?: SystemdUnit): Promise<Socket> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (Date.now() < deadline) {
    const socket = await connectToDaemon(directory);
    if (socket) return socket;
    // A lock holder that is not listening is either starting or stopping.
    if (lockHolder(directory)) await sleep(10);
    else if (unit) await startUnit(directory, prepare(), unit);
    else await startDaemon(directory, prepare());
  }
  throw new BilletError(
    'unavailable',
    `process ${lockHolder(directory)?.pid} holds ${directory} but does not answer; end it and try again`,
  );
}

/**
 * Returns the path of the daemon's log, after rotating a large log. The log is copied, not renamed, since it may be
 * open.
 */
function freshLog(directory: string): string {
  const path = join(directory, 'log');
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
export function installDaemon(directory: string, argv: string[], unit: SystemdUnit): Promise<void> {
  return unit.install(argv, join(directory, 'log'));
}

async function startUnit(directory: string, argv: string[], unit: SystemdUnit): Promise<void> {
  const logPath = freshLog(directory);
  await installDaemon(directory, argv, unit);
  await unit.start();
  for (let polls = 1; !lockHolder(directory) || !existsSync(join(directory, 'socket')); polls++) {
    await sleep(10);
    if (polls % 100 > 0 || (await unit.isActive())) continue;
    const why = existsSync(logPath) ? lastLines(readFileSync(logPath, 'utf8')).at(-1) : undefined;
    throw new BilletError('unavailable', `${why ?? 'it ended at once'}; see "${unit.statusCommand}"`);
  }
}

async function startDaemon(directory: string, [program = '', ...args]: string[]): Promise<void> {
  const logPath = freshLog(directory);
  const log = openSync(logPath, 'a', 0o600);
  const child = spawn(program, args, {
    cwd: '/',
    env: baseEnvironment(),
    detached: true,
    stdio: ['ignore', log, log, 'pipe'],
  });
  closeSync(log);
  child.on('error', () => {}).unref();
  const answer = (await (child.stdio[STARTUP_PIPE_FD] as Readable).toArray()).join('');
  if (answer !== 'ok') throw new BilletError('unavailable', answer || `it ended at once; see ${logPath}`);
}

/** The main function of a daemon that `reachDaemon` has started. It reports the outcome of start-up to its starter. */
export async function serveAsDaemon(directory: string, prepare: () => Promise<Server>): Promise<void> {
  const tell = (answer: string): void => {
    // systemd sets this variable, and gives the daemon no start-up pipe.
    if (process.env.INVOCATION_ID) {
      if (answer !== 'ok') console.error(answer);
      return;
    }
    try {
      writeSync(STARTUP_PIPE_FD, answer);
      closeSync(STARTUP_PIPE_FD);
    } catch {
      // The starter has exited, which does not matter to the daemon.
    }
  };
  try {
    // If two daemons race, the loser exits, and its starter connects to the winner.
    const server = await becomeDaemon(directory, prepare);
    tell('ok');
    if (!server) process.exit(0);
  } catch (error) {
    tell(messageOf(error));
    process.exit(1);
  }
}

/** Takes the lock, sets up with `prepare`, and listens. Returns `undefined` if another process holds the lock. */
async function becomeDaemon(directory: string, prepare: () => Promise<Server>): Promise<Server | undefined> {
  process.umask(0o022);
  // A full disk must not turn a line of the log into a crash.
  process.stderr.on('error', () => {});
  if (!tryLock(directory)) return undefined;
  const server = await prepare();
  // This process holds the lock, so any existing socket is stale.
  rmSync(join(directory, 'socket'), { force: true });
  await withSocketPath(
    directory,
    (path) => new Promise<void>((resolve, reject) => server.once('error', reject).listen(path, resolve)),
  );
  // Exit if the lock is lost, as when the directory is deleted. Otherwise a second daemon could run beside this one.
  setInterval(() => lockHolder(directory)?.pid === process.pid || process.exit(1), 5000).unref();
  return server;
}
