// Runs one hook, action or command in a charm's directory, and keeps what it wrote if it succeeds.
import { randomUUID } from 'node:crypto';
import type { JobEnd, JobOptions } from '../../../agent/unit.ts';
import type { Workspace } from '../../../agent/workspace/workspace.ts';
import type { Job } from '../../../model/api/requests.ts';
import type { CharmSpec } from '../../../model/blueprint/charm.ts';
import { BilletError } from '../../../model/errors.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { own, replaceParts, same } from '../../../model/value.ts';
import { type CommandOptions, runInUnit, runLogged } from '../../../supervise/commands.ts';
import { describeEnd, lastLines, type RunResult } from '../../../system/processes/run.ts';
import type { CharmFiles } from './charm-files.ts';
import { toYaml } from './commands/call.ts';
import type { HookCommandServer } from './commands/server.ts';
import { type ActionRun, type HookContext, jujuEnvironment } from './context.ts';
import type { Hook, Wanted } from './hooks/hook.ts';
import { installJujudStub } from './jujud.ts';
import { readParams } from './params.ts';
import { readableSecrets, textsOf } from './secrets.ts';
import type { CharmStore } from './state.ts';

interface Parts {
  workspace: Workspace;
  charmStore: CharmStore;
  files: CharmFiles;
  commands: HookCommandServer;
  onChange(): void;
}

export interface HookInput {
  spec: UnitSpec;
  wanted: Wanted;
  leaving: boolean;
}

/** Juju sets no limit, but a hook that hangs blocks every other hook on its machine. */
const HOOK_TIMEOUT_MS = 3_600_000;
const REMOVAL_HOOK_TIMEOUT_MS = 600_000;
const LINES_SHOWN = 20;

function isText(part: unknown): part is string {
  return typeof part === 'string';
}

function printed(results: unknown): string {
  return same(results, {}) ? '' : toYaml(results);
}

/** Runs a charm's programs. The caller must hold the machine's hook lock. */
export class Runner {
  readonly #parts: Parts;
  readonly #hidden = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Runs a hook, and throws if it fails. A hook that the charm does not have succeeds at once. */
  async runHook(hook: Hook, input: HookInput, signal?: AbortSignal): Promise<void> {
    const { workspace, charmStore, files } = this.#parts;
    const program = files.programFor(`hooks/${hook.name}`);
    if (program && hook.begin) charmStore.change(hook.begin);
    const context = { ...this.#newContext(input), hook };
    if (!program) hook.begin?.(context.state);
    hook.apply(context.state);
    if (program) {
      const since = workspace.log.end();
      const timeout = input.leaving ? REMOVAL_HOOK_TIMEOUT_MS : HOOK_TIMEOUT_MS;
      const result = await this.#run([program], context, input, { timeout, signal });
      // Quote the log and not the output, because the log also has juju-log lines, where `ops` puts a traceback.
      if (result.code !== 0)
        throw new BilletError('failed', `it ${describeEnd(result)}`, workspace.log.tail(LINES_SHOWN, since));
    }
    hook.finish?.(context.state);
    charmStore.commit(context.state);
  }

  async runJob(job: Job, input: HookInput, options: JobOptions): Promise<JobEnd> {
    const { workspace, charmStore, files } = this.#parts;
    const context = this.#newContext(input);
    let end: JobEnd;
    if (job.kind === 'exec') end = await this.#run(job.command, context, input, { ...options, timeout: job.timeout });
    else {
      const schema = own(input.wanted.spec.charm.actions, job.action);
      const program = schema && files.programFor(`actions/${job.action}`);
      if (!program) throw new BilletError('not-found', `its charm has no program for the action "${job.action}"`);
      const action: ActionRun = {
        name: job.action,
        id: randomUUID(),
        params: readParams(job.action, schema, job.params),
        results: {},
        log(message) {
          context.log(message);
          options.onOutput?.(`${message}\n`, 'stderr');
        },
      };
      workspace.note(`running the action ${job.action}`);
      const result = await this.#run([program], { ...context, action }, input, {
        ...options,
        timeout: HOOK_TIMEOUT_MS,
      });
      // Mask the results before printing them as YAML, whose quoting can change how a secret is spelt.
      const masked = replaceParts(action.results, isText, (text) => workspace.mask.apply(text));
      const output = [...result.output, ...lastLines(printed(masked))];
      end = { ...result, output, failure: action.failure, results: printed(action.results) };
    }
    // As in Juju, `action-fail` does not discard the action's writes.
    charmStore.commit(end.code === 0 ? context.state : charmStore.state);
    return end;
  }

  /** Keeps every secret that the unit can read out of its log and its reports. */
  hideSecrets(spec: CharmSpec): void {
    for (const { revisions } of Object.values(readableSecrets(this.#parts.charmStore.state, spec)))
      this.#hide(Object.values(revisions).flatMap(textsOf));
  }

  #newContext({ wanted, leaving }: HookInput): HookContext {
    const { workspace, charmStore, files, onChange } = this.#parts;
    this.hideSecrets(wanted.spec);
    return {
      wanted,
      leaving,
      before: charmStore.state,
      state: charmStore.draft(),
      shown: () => charmStore.shown,
      show(changes) {
        // Store the status masked: it may outlive a secret that it quotes, which the next agent could then not mask.
        const masked = changes.status && { ...changes.status, message: workspace.mask.apply(changes.status.message) };
        charmStore.shown = { ...charmStore.shown, ...changes, ...(masked && { status: masked }) };
        onChange();
      },
      log: (line) => workspace.log.write(`${line}\n`),
      hide: (secrets) => this.#hide(secrets),
      resourcePath: (name, filename) => files.resourcePath(name, filename),
    };
  }

  #hide(secrets: string[]): void {
    const fresh = secrets.filter((secret) => !this.#hidden.has(secret));
    for (const secret of fresh) this.#hidden.add(secret);
    if (fresh.length > 0) this.#parts.workspace.hide(fresh);
  }

  #run(command: string[], context: HookContext, { spec }: HookInput, options: CommandOptions): Promise<RunResult> {
    const { workspace, files, commands } = this.#parts;
    installJujudStub(workspace.identity.id, files.paths);
    // Leave options out of the environment: they can exceed a variable's size limit, and charms use `config-get`.
    const base = workspace.context({ ...spec, options: {} });
    return commands.serve(context, (bin, variables) => {
      const env = {
        ...base.env,
        ...variables,
        ...jujuEnvironment(context, files.directory),
        PATH: `${bin}:${base.env.PATH}`,
      };
      const run = context.hook || context.action ? runLogged : runInUnit;
      return run(command, { ...base, dir: files.directory, env }, { ...options, onSpawn: workspace.step.record });
    });
  }
}
