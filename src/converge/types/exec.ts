import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from '../../model/blueprint/workload.ts';
import type { Reference } from '../../model/catalog/catalog.ts';
import { BilletError } from '../../model/errors.ts';
import { argvOf, describeEnd, type RunResult } from '../../system/processes/run.ts';
import type { Build } from '../archive/builds/build.ts';
import { Builds, trackBuilds } from '../archive/builds/builds.ts';
import { openDirectory } from '../disk/directory.ts';
import { guardedVariables } from '../disk/private-unit.ts';
import { idOf, lookUp } from '../os/accounts.ts';
import { commandFailure, findProgram, formatCommand, requireRoot, userEnv } from '../os/commands.ts';
import type { GuardResult } from '../report.ts';
import { type AttributesOf, refuse } from '../resource/attributes.ts';
import { accountsNamed, creatorsOf } from '../resource/autorequire.ts';
import type { Evaluation } from '../resource/evaluation.ts';
import { REDACTED } from '../resource/redact.ts';
import type { DeclaredResource, PreparedResource, ResourceType } from '../resource/resource-type.ts';
import type { RunContext } from '../resource/run-context.ts';

type Attributes = AttributesOf<'exec'>;
type Role = 'command' | 'refresh' | 'unless' | 'onlyif';

const DEFAULT_TIMEOUT_SECONDS = 300;
/** Node fires a longer timer at once. This limit is over three weeks. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
/** How long a command with no timeout is taken to have run, when nobody saw it end. */
const ASSUMED_TIMEOUT_SECONDS = 3600;
const NOT_FOUND = 127;

function programOf(command: Command): string {
  if (typeof command !== 'string') return command[0] ?? '';
  const [, doubleQuoted, singleQuoted, bare] = /^\s*(?:"([^"]+)"|'([^']+)'|(\S*))/.exec(command) ?? [];
  return doubleQuoted ?? singleQuoted ?? bare ?? '';
}

function namesVariable(script: string, name: string): boolean {
  return [...script.matchAll(/\$\{?(\w+)/g)].some(([, each]) => each === name);
}

class Exec implements PreparedResource {
  readonly #title: string;
  readonly #attributes: Attributes;
  readonly #sensitive: readonly string[];
  readonly #context: RunContext;
  readonly #command: Command;
  readonly #cwd: string | undefined;
  readonly #creates: string[];
  readonly #env: Record<string, string> = {};
  /** Puppet's default: a command starts with a real program, found by `path`. */
  readonly #needsProgram: boolean;
  /** It is given a secret, so the files that it makes are private. */
  readonly #usesSecret: boolean;

  constructor({ title, attributes, sensitive, holdsSecret }: DeclaredResource<Attributes>, context: RunContext) {
    const { command = title, cwd, creates = [], path, environment = [], umask, tries = 1, provider } = attributes;
    this.#title = title;
    this.#attributes = attributes;
    this.#sensitive = sensitive;
    this.#context = context;
    this.#command = command;
    if (cwd === undefined) this.#cwd = context.unit?.dir;
    else this.#cwd = context.unit ? context.absolute('cwd', cwd) : resolve(cwd);
    this.#creates = creates.map((file) => (context.unit ? resolve(context.unit.dir, file) : file));
    this.#needsProgram = !context.unit && provider !== 'shell';
    const timeoutMs = ((attributes.timeout ?? DEFAULT_TIMEOUT_SECONDS) || ASSUMED_TIMEOUT_SECONDS) * 1000;
    for (const each of this.#creates) context.shared(Builds).declare(each, timeoutMs);

    const text = this.#commands()
      .flatMap(([, each]) => each)
      .join('\n');
    this.#usesSecret = holdsSecret === true || guardedVariables(context).some((name) => namesVariable(text, name));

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

  autorequires(): Reference[] {
    const cwd = this.#cwd;
    const programs = this.#commands()
      .filter(([role]) => role !== 'refresh')
      .flatMap(([, command]) =>
        typeof command === 'string' ? command.split('\n').map(programOf) : [programOf(command)],
      )
      .filter((program) => program.startsWith('/') || (this.#context.unit && program.includes('/')))
      .map((program) => resolve(cwd ?? '/', program));
    const paths = cwd === undefined ? programs : [cwd, ...programs];
    return [...paths.flatMap(creatorsOf), ...accountsNamed(this.#attributes.user, undefined)];
  }

  async sync(evaluation: Evaluation): Promise<void> {
    if (this.#attributes.refreshonly || (await this.#veto(evaluation, 'sync'))) return;
    await evaluation.change('run', async () => {
      try {
        await this.#tracked(evaluation, [], () => this.#runCommand(evaluation));
      } catch (error) {
        // If the command got far enough to satisfy a guard, no later run will repeat it, so its refreshes must stay
        // owed.
        if (evaluation.owesRefresh)
          evaluation.altered = await this.#veto(evaluation, 'failure').then(Boolean, () => true);
        throw error;
      }
    });
  }

  async refresh(evaluation: Evaluation, causes: string[]): Promise<string> {
    const veto = await this.#veto(evaluation, 'refresh');
    if (veto) return `held back by ${veto}`;
    const { refresh } = this.#attributes;
    if (!refresh) {
      await this.#tracked(evaluation, causes, () => this.#runCommand(evaluation));
      return 'run';
    }
    const result = await this.#tracked(evaluation, causes, () => this.#run(evaluation, 'refresh', refresh));
    if (result.timedOut) throw commandFailure('refresh', result);
    // Puppet ignores the exit status of a refresh command.
    if (result.code !== 0) evaluation.warnings.push(`refresh ${describeEnd(result)}`);
    return 'run';
  }

  /** Runs the guards in order, and returns the kind of the first that vetoes the command. */
  async #veto(evaluation: Evaluation, step: GuardResult['step']): Promise<string | undefined> {
    // The guards let the command begin in a run that was cut short. They must not hide its failure now.
    if (this.#hasInheritedResult()) return undefined;
    for (const subject of this.#creates) {
      const exists = existsSync(subject);
      const build = exists && !evaluation.noop ? this.#context.shared(Builds).at(subject, this.#context) : undefined;
      const state = (await build?.check()) ?? 'current';
      if (state === 'data') {
        const advice =
          'if it is a build, delete it, or give the exec "refreshonly" and "subscribe" in place of "creates"';
        evaluation.warnings.push(
          `not run for this release, since others write to what it made at ${subject}; ${advice}`,
        );
      }
      const vetoed = exists && state !== 'outdated';
      const detail = state === 'outdated' ? "is another release's" : 'is missing';
      evaluation.guards.push({ kind: 'creates', subject, step, vetoed, detail: vetoed ? 'exists' : detail });
      if (vetoed) return 'creates';
    }
    for (const kind of ['unless', 'onlyif'] as const) {
      for (const guard of this.#attributes[kind] ?? []) {
        const result = await this.#run(evaluation, kind, guard);
        const vetoed = result.timedOut || (result.code === 0) === (kind === 'unless');
        const subject = this.#show(kind, formatCommand(guard));
        evaluation.guards.push({ kind, subject, step, vetoed, detail: describeEnd(result) });
        if (result.timedOut) {
          evaluation.warnings.push(`${kind} timed out, so the command was not run`);
          evaluation.refreshUndecided ||= step === 'refresh';
        }
        if (vetoed) return kind;
      }
    }
    return undefined;
  }

  /** What the command builds in archives' directories. `causes` are the resources that refreshed the exec. */
  #builds(causes: string[]): Build[] {
    const context = this.#context;
    const builds = context.shared(Builds);
    if (this.#creates.length === 0 && this.#attributes.refreshonly) {
      return builds.refreshedBy(causes, this.#title, this.#cwd ?? '/', context);
    }
    return this.#creates.map((path) => builds.at(path, context)).filter((build) => build !== undefined);
  }

  async #tracked<T>(evaluation: Evaluation, causes: string[], run: () => Promise<T>): Promise<T> {
    const builds = this.#builds(causes);
    if (!this.#hasInheritedResult()) {
      return trackBuilds(builds, run, this.#context, (message) => evaluation.warnings.push(message));
    }
    // A command that has ended already would seem to have made nothing.
    const result = await run();
    for (const build of builds) await build.adopt();
    return result;
  }

  /** Whether the command began in a run that was cut short, and its outcome is waiting to be taken. */
  #hasInheritedResult(): boolean {
    return this.#context.unit?.recorder?.hasResult(this.#recordName('command')) === true;
  }

  #recordName(role: Role): string {
    return `${role} of exec ${this.#title}`;
  }

  async #runCommand(evaluation: Evaluation): Promise<void> {
    const { returns = [0], tries = 1, try_sleep: pause = 0, logoutput } = this.#attributes;
    for (let attempt = 1; ; attempt++) {
      const result = await this.#run(evaluation, 'command', this.#command);
      if (result.code !== null && returns.includes(result.code)) {
        if (logoutput === 'true') evaluation.output = result.output;
        return;
      }
      if (result.timedOut || attempt >= tries) {
        const expected = this.#attributes.returns && result.code !== null ? `, not ${returns.join(' or ')}` : '';
        const message = `the command ${describeEnd(result)}${expected}${attempt > 1 ? `, in try ${attempt}` : ''}`;
        throw new BilletError('failed', message, logoutput === 'false' ? [] : result.output);
      }
      await sleep(pause * 1000, undefined, { signal: this.#context.signal });
    }
  }

  async #run(evaluation: Evaluation, role: Role, command: Command): Promise<RunResult> {
    const { timeout = DEFAULT_TIMEOUT_SECONDS, logoutput } = this.#attributes;
    const { umask, user } = this.#fileAccess();
    const env = { ...userEnv(this.#context), ...this.#env };
    const program = programOf(command);
    const isGuard = role === 'unless' || role === 'onlyif';
    const name = role === 'command' ? 'the command' : role;
    if ((this.#needsProgram || typeof command !== 'string') && !findProgram(program, env.PATH, this.#cwd)) {
      const hint = typeof command === 'string' ? '; if the shell provides it, set provider => shell' : '';
      throw new BilletError('failed', `cannot run ${name}: there is no program "${this.#show(role, program)}"${hint}`);
    }
    const prefix = await this.#switchUser();
    if (umask !== undefined) prefix.push('/bin/sh', '-c', `umask ${umask} && exec "$@"`, 'sh');
    const directory = this.#cwd === undefined ? undefined : openDirectory(this.#context, this.#cwd);
    try {
      if (this.#cwd !== undefined && !directory?.stat('.')) {
        throw new BilletError('failed', `cannot run ${name}: the directory ${this.#cwd} does not exist`);
      }
      const result = await evaluation.run(prefix.length > 0 ? [...prefix, ...argvOf(command)] : command, {
        cwd: directory?.at('.'),
        env,
        user,
        timeout: Math.min(timeout * 1000, MAX_TIMEOUT_MS),
        quiet: logoutput === 'false' || isGuard,
        recordAs: isGuard ? undefined : this.#recordName(role),
      });
      // In a blueprint, status 127 is an ordinary result, since `unless: command -v x` can exit with it.
      if (result.code !== NOT_FOUND || this.#context.unit) return result;
      throw new BilletError('failed', `${name} calls a program that is missing`, result.output);
    } finally {
      directory?.close();
    }
  }

  /**
   * Decides who can read the files that the command makes. Root runs it by default, so with a secret it runs in the
   * group of the unit's user, and lets that group read. Otherwise the service could not use the files.
   */
  #fileAccess(): { umask?: string; user?: { uid: number; gid: number } } {
    const { umask, user, group } = this.#attributes;
    if (umask !== undefined || !this.#usesSecret) return { umask };
    const owner = this.#context.unit?.owner;
    if (group !== undefined) return { umask: '027' };
    if (!owner || user !== undefined) return { umask: '077' };
    return { umask: '027', user: { uid: 0, gid: owner.gid } };
  }

  /** The command prefix that changes user. It uses setpriv, since Node cannot set a child's supplementary groups. */
  async #switchUser(): Promise<string[]> {
    const { user, group } = this.#attributes;
    if (user === undefined && group === undefined) return [];
    const self = { uid: process.getuid?.(), gid: process.getgid?.() };
    const uid = user === undefined ? self.uid : await idOf(this.#context, 'user', user);
    const chosen = group === undefined ? undefined : await idOf(this.#context, 'group', group);
    if (uid === self.uid && (chosen ?? self.gid) === self.gid) return [];
    requireRoot(`run a command as ${user ?? `the group ${group}`}`);
    const account = await lookUp(this.#context, 'passwd', String(uid));
    const setpriv = findProgram('setpriv');
    if (!setpriv) throw new BilletError('failed', 'cannot change user: setpriv is missing; install util-linux');
    const gid = chosen ?? account?.[3] ?? uid;
    return [setpriv, `--reuid=${uid}`, `--regid=${gid}`, account ? '--init-groups' : '--clear-groups', '--'];
  }
}

export const exec: ResourceType<Attributes> = { prepare: (declared, context) => new Exec(declared, context) };
