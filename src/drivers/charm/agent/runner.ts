// Runs one hook, action or command in a charm's folder, and keeps what it wrote if it succeeds.
import { randomUUID } from 'node:crypto';
import type { JobEnd, JobOptions } from '../../../agent/unit.ts';
import type { Site } from '../../../agent/workspace/workspace.ts';
import type { Job } from '../../../model/api/requests.ts';
import type { CharmSpec } from '../../../model/blueprint/charm.ts';
import { BilletError } from '../../../model/errors.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { own, replaceParts, same } from '../../../model/value.ts';
import { type CommandOptions, runInUnit, runLogged } from '../../../supervise/commands.ts';
import { describeEnd, lastLines, type RunResult } from '../../../system/processes/run.ts';
import type { CharmFiles } from './charm-files.ts';
import { toYaml } from './commands/call.ts';
import type { Switchboard } from './commands/server.ts';
import { type ActionRun, type HookContext, jujuEnvironment } from './context.ts';
import type { Hook, Wanted } from './hooks/next-hook.ts';
import { standInForJujud } from './jujud.ts';
import { readParams } from './params.ts';
import { readableSecrets, textsOf } from './secrets.ts';
import type { CharmState } from './state.ts';

interface Parts {
  site: Site;
  state: CharmState;
  files: CharmFiles;
  switchboard: Switchboard;
  onChange(): void;
}

export interface Occasion {
  spec: UnitSpec;
  wanted: Wanted;
  leaving: boolean;
}

/** Juju sets no limit, but a hook that hangs keeps every other on its machine waiting. */
const TIMEOUT = 3_600_000;
const LEAVING_TIMEOUT = 600_000;
const LINES_SHOWN = 20;

function isText(part: unknown): part is string {
  return typeof part === 'string';
}

function printed(results: unknown): string {
  return same(results, {}) ? '' : toYaml(results);
}

/** Those who run something hold the machine's turn. */
export class Runner {
  readonly #parts: Parts;
  readonly #hidden = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Throws unless it succeeds. One that the charm does not have succeeds at once. */
  async runHook(hook: Hook, occasion: Occasion, signal?: AbortSignal): Promise<void> {
    const { site, state, files } = this.#parts;
    const program = files.programFor(`hooks/${hook.name}`);
    if (program && hook.begin) state.change(hook.begin);
    const context = { ...this.#open(occasion), hook };
    if (!program) hook.begin?.(context.books);
    hook.apply(context.books);
    if (program) {
      const since = site.log.end();
      const timeout = occasion.leaving ? LEAVING_TIMEOUT : TIMEOUT;
      const result = await this.#run([program], context, occasion, { timeout, signal });
      // The log has what it said with juju-log too, which is where `ops` puts a traceback.
      if (result.code !== 0)
        throw new BilletError('failed', `it ${describeEnd(result)}`, site.log.tail(LINES_SHOWN, since));
    }
    hook.finish?.(context.books);
    state.commit(context.books);
  }

  async runJob(job: Job, occasion: Occasion, options: JobOptions): Promise<JobEnd> {
    const { site, state, files } = this.#parts;
    const context = this.#open(occasion);
    let end: JobEnd;
    if (job.kind === 'exec')
      end = await this.#run(job.command, context, occasion, { ...options, timeout: job.timeout });
    else {
      const schema = own(occasion.wanted.spec.charm.actions, job.action);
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
      site.note(`running the action ${job.action}`);
      const result = await this.#run([program], { ...context, action }, occasion, { ...options, timeout: TIMEOUT });
      // Masked before they are quoted, which can change how a secret is spelt.
      const masked = replaceParts(action.results, isText, (text) => site.mask.apply(text));
      const output = [...result.output, ...lastLines(printed(masked))];
      end = { ...result, output, failure: action.failure, results: printed(action.results) };
    }
    // As in Juju, `action-fail` takes no writes back.
    state.commit(end.code === 0 ? context.books : state.books);
    return end;
  }

  /** Keeps every secret that the unit can read out of its log and its reports. */
  hideSecrets(spec: CharmSpec): void {
    for (const { revisions } of Object.values(readableSecrets(this.#parts.state.books, spec)))
      this.#hide(Object.values(revisions).flatMap(textsOf));
  }

  #open({ wanted, leaving }: Occasion): HookContext {
    const { site, state, files, onChange } = this.#parts;
    this.hideSecrets(wanted.spec);
    return {
      wanted,
      leaving,
      before: state.books,
      books: state.draft(),
      shown: () => state.shown,
      show(changes) {
        // A status may outlast a secret that it quotes, and the next agent would not know that one.
        const masked = changes.status && { ...changes.status, message: site.mask.apply(changes.status.message) };
        state.shown = { ...state.shown, ...changes, ...(masked && { status: masked }) };
        onChange();
      },
      log: (line) => site.log.write(`${line}\n`),
      hide: (secrets) => this.#hide(secrets),
      resourcePath: (name, filename) => files.resourcePath(name, filename),
    };
  }

  #hide(secrets: string[]): void {
    const fresh = secrets.filter((secret) => !this.#hidden.has(secret));
    for (const secret of fresh) this.#hidden.add(secret);
    if (fresh.length > 0) this.#parts.site.hide(fresh);
  }

  #run(command: string[], context: HookContext, { spec }: Occasion, options: CommandOptions): Promise<RunResult> {
    const { site, files, switchboard } = this.#parts;
    standInForJujud(site.identity.id, files.paths);
    // Options can be larger than a variable may be, and a charm asks for them anyway.
    const base = site.context({ ...spec, options: {} });
    return switchboard.serve(context, (bin, variables) => {
      const env = {
        ...base.env,
        ...variables,
        ...jujuEnvironment(context, files.folder),
        PATH: `${bin}:${base.env.PATH}`,
      };
      const run = context.hook || context.action ? runLogged : runInUnit;
      return run(command, { ...base, dir: files.folder, env, onSpawn: site.step.record }, options);
    });
  }
}
