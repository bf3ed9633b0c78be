import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { describeEnd, type RunResult } from '../../system/processes/run.ts';
import { isRoot, SYSTEM_PATH } from '../../system/processes/users.ts';
import type { RunContext } from '../resource/run-context.ts';

/** The environment for system tools whose output billet parses. */
export const TOOL_ENV = { PATH: SYSTEM_PATH, LC_ALL: 'C' };

/** The environment for commands that a user wrote. As in Puppet, it lacks the HOME, USER and LOGNAME of the caller. */
export function userEnv({ unit }: RunContext): Record<string, string> {
  if (unit) return { PATH: SYSTEM_PATH, ...unit.env };
  const { HOME: _home, USER: _user, LOGNAME: _logname, ...env } = process.env;
  return { ...env, PATH: env.PATH ? `${env.PATH}:/usr/sbin:/sbin` : SYSTEM_PATH };
}

export function findProgram(program: string, path: string = SYSTEM_PATH, cwd = '.'): string | undefined {
  const candidates = program.includes('/') ? [''] : path.split(':');
  return candidates
    .map((directory) => resolve(cwd, directory, program))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return statSync(file).isFile();
      } catch {
        return false;
      }
    });
}

export function formatCommand(command: Command): string {
  return typeof command === 'string' ? command : command.join(' ');
}

export function commandFailure(what: string, result: RunResult): BilletError {
  return new BilletError('failed', `${what} ${describeEnd(result)}`, result.output);
}

export function requireRoot(to: string): void {
  if (!isRoot()) throw new BilletError('failed', `cannot ${to}: that needs root; run as root, or do it by hand first`);
}
