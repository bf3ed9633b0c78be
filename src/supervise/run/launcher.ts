import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { BilletError, messageOf } from '../../model/errors.ts';
import { argvOf } from '../../system/processes/run.ts';
import { type CommandContext, prepare } from '../commands.ts';
import { lookUp, type ProcessEntry } from '../processes/process-table.ts';
import { type Launch, workingDirectory } from './launch.ts';

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** The start command's process. It waits for `release`, so that the agent can record it first. */
interface Launcher {
  process: ProcessEntry;
  exit: Promise<Exit>;
  release(): void;
}

// The shell that holds back the start command. If the agent dies before `release`, the read fails, so nothing starts
// that the next agent would not know of. The shell enters the directory as the service's user, because root must not
// follow that user's links.
const GATE = 'read -r _ && cd "$1" && shift && unset OLDPWD && exec "$@" </dev/null';

export async function spawnLauncher({ service, dir }: Launch, context: CommandContext): Promise<Launcher> {
  const cwd = workingDirectory(dir, service.cwd);
  const { command, env, user } = prepare(['/bin/sh', '-c', GATE, 'billet', cwd, ...argvOf(service.start)], context);
  const [program = '', ...args] = argvOf(command);
  const output = await context.log.pipe.open();
  try {
    const child = spawn(program, args, {
      cwd: '/',
      env,
      uid: user?.uid,
      gid: user?.gid,
      detached: true,
      stdio: ['pipe', output, output],
    });
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    child.unref();
    const gate = child.stdin?.on('error', () => undefined);
    const process = lookUp(child.pid);
    if (!process) throw new Error('it ended at once');
    return {
      process,
      exit: new Promise((resolve) => child.on('exit', (code, signal) => resolve({ code, signal }))),
      release: () => gate?.end('\n'),
    };
  } catch (error) {
    throw new BilletError('failed', `cannot run the start command: ${messageOf(error)}`);
  } finally {
    closeSync(output);
  }
}

/**
 * The signal that ended a process or its last command. A shell reports the latter as status 128 plus the signal number.
 */
export function signalOf({ code, signal }: Exit): string | undefined {
  return signal ?? Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0];
}

export function describeExit(exit: Exit): string {
  const signal = signalOf(exit);
  if (!signal) return `exited with status ${exit.code}`;
  return `was killed by ${signal}${exit.signal ? '' : ` (status ${exit.code})`}`;
}
