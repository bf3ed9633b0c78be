import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from '../../model/blueprint/workload.ts';
import type { Reference } from '../../model/catalog/catalog.ts';
import { BilletError } from '../../model/errors.ts';
import { argvOf, describeEnd, type RunResult } from '../../system/processes/run.ts';
import { openFolder } from '../disk/folder.ts';
import { makersOf } from '../disk/paths.ts';
import { accountsNamed, idOf, lookUp } from '../os/accounts.ts';
import { commandFailure, findProgram, formatCommand, needRoot, userEnv } from '../os/commands.ts';
import type { GuardResult } from '../report.ts';
import { type AttributesOf, refuse } from '../resource/attributes.ts';
import type { Visit } from '../resource/evaluation.ts';
import { REDACTED } from '../resource/redact.ts';
import type { Declared, Managed, ResourceType } from '../resource/resource-type.ts';
import type { Host } from '../resource/run-context.ts';

type Attributes = AttributesOf<'exec'>;
type Role = 'command' | 'refresh' | 'unless' | 'onlyif';

const DEFAULT_TIMEOUT = 300;
/** Node's timers go off at once past this, which is over three weeks. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;
const NOT_FOUND = 127;

function programOf(command: Command): string {
  if (typeof command !== 'string') return command[0] ?? '';
  const [, doubleQuoted, singleQuoted, bare] = /^\s*(?:"([^"]+)"|'([^']+)'|(\S*))/.exec(command) ?? [];
  return doubleQuoted ?? singleQuoted ?? bare ?? '';
}

class Exec implements Managed {
  readonly #attributes: Attributes;
  readonly #sensitive: readonly string[];
  readonly #host: Host;
  readonly #command: Command;
  readonly #cwd: string | undefined;
  readonly #creates: string[];
  readonly #env: Record<string, string> = {};
  /** Puppet's default: a command starts with a real program, found by `path`. */
  readonly #needsProgram: boolean;

  constructor({ title, attributes, sensitive }: Declared<Attributes>, host: Host) {
    const { command = title, cwd, creates = [], path, environment = [], umask, tries = 1, provider } = attributes;
    this.#attributes = attributes;
    this.#sensitive = sensitive;
    this.#host = host;
    this.#command = command;
    this.#cwd = cwd === undefined ? host.unit?.dir : host.unit ? host.absolute('cwd', cwd) : resolve(cwd);
    this.#creates = creates.map((file) => (host.unit ? resolve(host.unit.dir, file) : file));
    this.#needsProgram = !host.unit && provider !== 'shell';

    if (umask !== undefined && !/^0?[0-7]{1,4}$/.test(umask)) refuse(`umask must be like '022', and "${umask}" is not`);
    if (!Number.isInteger(tries) || tries < 1) refuse('tries must be a whole number, 1 or more');
    if (path) this.#env.PATH = path.join(':');
    for (const setting of environment) {
      const [, name = '', value = ''] =
        /^(\w+)=(.*)$/s.exec(setting) ?? refuse(`environment takes NAME=VALUE, and "${setting}" is not that`);
      this.#env[name] = value;
    }
    for (const [role, each] of this.#commands()) {
      if (this.#needsProgram && !path && !programOf(each).startsWith('/')) {
        refuse(`${role} starts with "${this.#show(role, programOf(each))}"; give its full path, or set path`);
      }
    }
  }

  #commands(): [Role, Command][] {
    const { refresh, unless = [], onlyif = [] } = this.#attributes;
    const byRole = { command: [this.#command], refresh: refresh ? [refresh] : [], unless, onlyif };
    return Object.entries(byRole).flatMap(([role, all]) => all.map((each): [Role, Command] => [role as Role, each]));
  }

  #show(role: Role, text: string): string {
    return this.#sensitive.includes(role) ? REDACTED : text;
  }

  follows(): Reference[] {
    const cwd = this.#cwd;
    const programs = this.#commands()
      .flatMap(([role, command]) => {
        if (role === 'refresh') return [];
        return typeof command === 'string' ? command.split('\n').map(programOf) : [programOf(command)];
      })
      .filter((program) => program.startsWith('/') || (this.#host.unit && program.includes('/')))
      .map((program) => resolve(cwd ?? '/', program));
    const paths = cwd === undefined ? programs : [cwd, ...programs];
    return [...paths.flatMap(makersOf), ...accountsNamed(this.#attributes.user, undefined)];
  }

  async sync(visit: Visit): Promise<void> {
    if (this.#attributes.refreshonly || (await this.#veto(visit, 'sync'))) return;
    await visit.change('run', async () => {
      try {
        await this.#runCommand(visit);
      } catch (error) {
        // If it got far enough to satisfy a guard, no later run will try again and notify.
        if (visit.owes) visit.altered = await this.#veto(visit, 'failure').then(Boolean, () => true);
        throw error;
      }
    });
  }

  async refresh(visit: Visit): Promise<string> {
    const veto = await this.#veto(visit, 'refresh');
    if (veto) return `held back by ${veto}`;
    const { refresh } = this.#attributes;
    if (!refresh) {
      await this.#runCommand(visit);
      return 'run';
    }
    const result = await this.#run(visit, 'refresh', refresh);
    if (result.timedOut) throw commandFailure('refresh', result);
    // Puppet lets it pass.
    if (result.code !== 0) visit.warnings.push(`refresh ${describeEnd(result)}`);
    return 'run';
  }

  /** Asks the guards in turn, and gives the kind of the first that says no. */
  async #veto(visit: Visit, step: GuardResult['step']): Promise<string | undefined> {
    for (const subject of this.#creates) {
      const vetoed = existsSync(subject);
      visit.guards.push({ kind: 'creates', subject, step, vetoed, detail: vetoed ? 'exists' : 'is missing' });
      if (vetoed) return 'creates';
    }
    for (const kind of ['unless', 'onlyif'] as const) {
      for (const guard of this.#attributes[kind] ?? []) {
        const result = await this.#run(visit, kind, guard);
        const vetoed = result.timedOut || (result.code === 0) === (kind === 'unless');
        const subject = this.#show(kind, formatCommand(guard));
        visit.guards.push({ kind, subject, step, vetoed, detail: describeEnd(result) });
        if (result.timedOut) {
          visit.warnings.push(`${kind} timed out, so the command was not run`);
          visit.undecided ||= step === 'refresh';
        }
        if (vetoed) return kind;
      }
    }
    return undefined;
  }

  async #runCommand(visit: Visit): Promise<void> {
    const { returns = [0], tries = 1, try_sleep: pause = 0, logoutput } = this.#attributes;
    for (let attempt = 1; ; attempt++) {
      const result = await this.#run(visit, 'command', this.#command);
      if (result.code !== null && returns.includes(result.code)) {
        if (logoutput === 'true') visit.output = result.output;
        return;
      }
      if (result.timedOut || attempt >= tries) {
        const expected = this.#attributes.returns && result.code !== null ? `, not ${returns.join(' or ')}` : '';
        const message = `the command ${describeEnd(result)}${expected}${attempt > 1 ? `, in try ${attempt}` : ''}`;
        throw new BilletError('failed', message, logoutput === 'false' ? [] : result.output);
      }
      await sleep(pause * 1000, undefined, { signal: this.#host.signal });
    }
  }

  async #run(visit: Visit, role: Role, command: Command): Promise<RunResult> {
    const { umask, timeout = DEFAULT_TIMEOUT, logoutput } = this.#attributes;
    const env = { ...userEnv(this.#host), ...this.#env };
    const program = programOf(command);
    const name = role === 'command' ? 'the command' : role;
    if ((this.#needsProgram || typeof command !== 'string') && !findProgram(program, env.PATH, this.#cwd)) {
      const hint = typeof command === 'string' ? '; if the shell provides it, set provider => shell' : '';
      throw new BilletError('failed', `cannot run ${name}: there is no program "${this.#show(role, program)}"${hint}`);
    }
    const prefix = await this.#switchUser();
    if (umask !== undefined) prefix.push('/bin/sh', '-c', `umask ${umask} && exec "$@"`, 'sh');
    const folder = this.#cwd === undefined ? undefined : openFolder(this.#host, this.#cwd);
    try {
      if (this.#cwd !== undefined && !folder?.stat('.')) {
        throw new BilletError('failed', `cannot run ${name}: the folder ${this.#cwd} does not exist`);
      }
      const result = await visit.run(prefix.length > 0 ? [...prefix, ...argvOf(command)] : command, {
        cwd: folder?.at('.'),
        env,
        timeout: Math.min(timeout * 1000, LONGEST_TIMEOUT),
        quiet: logoutput === 'false' || role === 'unless' || role === 'onlyif',
      });
      // In a blueprint this is an answer like any other, since `unless: command -v x` gives it.
      if (result.code !== NOT_FOUND || this.#host.unit) return result;
      throw new BilletError('failed', `${name} calls a program that is missing`, result.output);
    } finally {
      folder?.close();
    }
  }

  /** Through setpriv, since Node cannot give a child the user's other groups. */
  async #switchUser(): Promise<string[]> {
    const { user, group } = this.#attributes;
    if (user === undefined && group === undefined) return [];
    const self = { uid: process.getuid?.(), gid: process.getgid?.() };
    const uid = user === undefined ? self.uid : await idOf(this.#host, 'user', user);
    const chosen = group === undefined ? undefined : await idOf(this.#host, 'group', group);
    if (uid === self.uid && (chosen ?? self.gid) === self.gid) return [];
    needRoot(`run a command as ${user ?? `the group ${group}`}`);
    const account = await lookUp(this.#host, 'passwd', String(uid));
    const setpriv = findProgram('setpriv');
    if (!setpriv) throw new BilletError('failed', 'cannot change user: setpriv is missing; install util-linux');
    const gid = chosen ?? account?.[3] ?? uid;
    return [setpriv, `--reuid=${uid}`, `--regid=${gid}`, account ? '--init-groups' : '--clear-groups', '--'];
  }
}

export const exec: ResourceType<Attributes> = { prepare: (declared, host) => new Exec(declared, host) };
