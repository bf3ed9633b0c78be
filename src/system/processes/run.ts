import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import type { Command } from '../../model/blueprint/workload.ts';
import { BilletError, errnoOf } from '../../model/errors.ts';
import { Mask } from '../../model/util/mask.ts';
import { withExitRecorder } from './exit-recorder.ts';

/** The options through which another process can learn of a command and its end. */
export interface RecordingOptions {
  onSpawn?: (pid: number) => void;
  /** An open file that gets the exit status, even if this process has died by then. See `withExitRecorder`. */
  exitStatusFd?: number;
}

export interface RunOptions extends RecordingOptions {
  cwd?: string;
  /** The whole environment: nothing is inherited. */
  env: Record<string, string>;
  user?: { uid: number; gid: number };
  /** In milliseconds; no limit without it. */
  timeout?: number;
  signal?: AbortSignal;
  /**
   * Hides secrets in `output`. It is applied before the output is truncated and split into lines, since either could
   * split a secret.
   */
  mask?: Mask;
  /**
   * Receives output. If it returns a promise, reading pauses until that settles, so a flood waits in the command's own
   * pipe.
   */
  onOutput?: (text: string, stream: 'stdout' | 'stderr') => unknown;
}

export interface RunResult {
  /** Null when a signal ended the command. */
  code: number | null;
  signal: NodeJS.Signals | null;
  timedOut: boolean;
  /** The start of standard output. */
  stdout: string;
  /** The last lines of both streams. */
  output: string[];
}

const STDOUT_LIMIT = 1 << 20;
const TAIL_LIMIT = 8192;
const TAIL_LINES = 20;
/** A daemon may keep the pipes open for good, so output is awaited only this long after the exit. */
const DRAIN_TIMEOUT_MS = 50;
/** The exit recorder passes output on through another process, which may lag on a busy machine. */
const RECORDER_DRAIN_TIMEOUT_MS = 1000;

export function argvOf(command: Command): string[] {
  return typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
}

export function lastLines(text: string): string[] {
  const trimmed = text.slice(-TAIL_LIMIT).trimEnd();
  return trimmed ? trimmed.split(/\r?\n/).slice(-TAIL_LINES) : [];
}

/** Describes how a command ended, to follow its name: "exited with status 3". */
export function describeEnd({ code, signal, timedOut }: Pick<RunResult, 'code' | 'signal' | 'timedOut'>): string {
  if (timedOut) return 'timed out';
  return signal ? `was killed by ${signal}` : `exited with status ${code}`;
}

/**
 * Runs a command to its end, in a process group of its own that a time-out or an abort kills.
 * Rejects only when it cannot be started, or is aborted.
 */
export function run(command: Command, options: RunOptions): Promise<RunResult> {
  const { cwd, env, user, timeout, signal, onOutput, exitStatusFd, mask = new Mask() } = options;
  const isRecorded = exitStatusFd !== undefined;
  const argv = argvOf(command);
  const [program = '', ...args] = isRecorded ? withExitRecorder(argv) : argv;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const child = spawn(program, args, {
      cwd,
      env,
      uid: user?.uid,
      gid: user?.gid,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', ...(isRecorded ? [exitStatusFd] : [])],
    }) as ChildProcessByStdio<null, Readable, Readable>;
    let stdout = '';
    let tail = '';
    const masked = { stdout: mask.stream(), stderr: mask.stream() };
    let timedOut = false;
    let exited = false;
    let finished = false;

    const collect = (pipe: Readable, stream: 'stdout' | 'stderr'): void => {
      pipe.setEncoding('utf8').on('data', (text: string) => {
        if (finished) return;
        if (stream === 'stdout' && stdout.length < STDOUT_LIMIT) stdout += text;
        tail = (tail + masked[stream].push(text)).slice(-TAIL_LIMIT);
        const delivery = onOutput?.(text, stream);
        if (!(delivery instanceof Promise) || exited) return;
        const resume = (): unknown => pipe.resume();
        pipe.pause();
        delivery.then(resume, resume);
      });
    };
    const kill = (): void => {
      try {
        if (child.pid) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // The process group has just ended by itself.
      }
    };
    const expire = (): void => {
      timedOut = true;
      kill();
    };
    let timer = timeout ? setTimeout(expire, timeout) : undefined;
    const disarm = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', kill);
    };
    const finish = (): void => {
      finished = true;
      tail += masked.stdout.flush() + masked.stderr.flush();
      disarm();
      if (signal?.aborted) reject(signal.reason);
      else resolve({ code: child.exitCode, signal: child.signalCode, timedOut, stdout, output: lastLines(tail) });
    };

    child.on('error', (error) => {
      disarm();
      reject(new BilletError('failed', `cannot run ${argv[0]}: ${whyNotStarted(error, cwd)}`));
    });
    if (child.pid === undefined) return;
    options.onSpawn?.(child.pid);
    collect(child.stdout, 'stdout');
    collect(child.stderr, 'stderr');
    signal?.addEventListener('abort', kill);
    child.on('close', finish);
    child.on('exit', () => {
      exited = true;
      disarm();
      child.stdout.resume();
      child.stderr.resume();
      timer = setTimeout(
        () => {
          // Keep reading the pipes, so that the daemon gets no SIGPIPE, but do not let them keep this process alive.
          for (const pipe of [child.stdout, child.stderr]) (pipe as Readable & { unref(): void }).unref();
          setImmediate(finish);
        },
        isRecorded ? RECORDER_DRAIN_TIMEOUT_MS : DRAIN_TIMEOUT_MS,
      );
    });
  });
}

function whyNotStarted(error: Error, cwd: string | undefined): string {
  if (cwd !== undefined && !existsSync(cwd)) return `the directory ${cwd} does not exist`;
  if (errnoOf(error) === 'ENOENT') return 'no such program';
  return errnoOf(error) === 'EACCES' ? 'permission denied' : error.message;
}
