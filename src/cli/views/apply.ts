import { formatReference, type Report, type ResourceResult } from '../../converge/report.ts';
import { formatProblem, type Problem } from '../../model/errors.ts';
import type { ApplyFlags } from '../commands/apply/apply-flags.ts';

const COLOURS = { unchanged: 2, excluded: 2, changed: 32, pending: 36, skipped: 33, failed: 31, warning: 33 };
const QUIET_LEVELS = ['debug', 'info', 'verbose'];
const LABEL_WIDTH = 10;
const INDENT = ' '.repeat(LABEL_WIDTH);

function indent(text: string): string {
  return `${INDENT}${text.replaceAll('\n', `\n${INDENT}`)}\n`;
}

/** Prints a converge run as it goes. Results go to standard output, and failures and warnings to standard error. */
export class ApplyView {
  readonly #flags: ApplyFlags;
  #unwritten = '';

  constructor(flags: ApplyFlags) {
    this.#flags = flags;
    // A closed pipe, as with `| head`, must not stop the run with the machine half changed.
    process.stdout.removeAllListeners('error').on('error', () => {});
  }

  note(text: string): void {
    this.#printError(`${text}\n`);
  }

  log(level: 'debug' | 'info' | 'notice' | 'warning' | 'err', problem: Problem): void {
    if (QUIET_LEVELS.includes(level) && !this.#flags.debug) return;
    if (level === 'notice' && !this.#flags.json) this.#print(`${'notice'.padEnd(LABEL_WIDTH)}${problem.message}\n`);
    else this.note(`${level === 'err' ? 'error' : level}: ${formatProblem(problem)}`);
  }

  output(text: string): void {
    if (this.#flags.debug) this.#printError(text);
  }

  result(result: ResourceResult): void {
    const { state, warnings, loglevel = 'notice' } = result;
    const { debug, json } = this.#flags;
    for (const warning of warnings) {
      this.#printError(`${this.#label('warning', process.stderr)}${formatReference(result)}: ${warning}\n`);
    }
    if (state === 'failed' || state === 'skipped') this.#printError(this.#describe(result, process.stderr));
    else if (json) return;
    else if (debug || ((state === 'changed' || state === 'pending') && !QUIET_LEVELS.includes(loglevel))) {
      this.#print(this.#describe(result, process.stdout));
    }
  }

  finish({ results, changed, failed, owed }: Report): void {
    const ms = Math.round(process.uptime() * 1000);
    if (this.#flags.json) {
      const noop = this.#flags.noop === true;
      this.#print(`${JSON.stringify({ noop, changed, failed, owed, ms, resources: results }, null, 2)}\n`);
      return;
    }
    const counts = new Map<string, number>();
    for (const { state } of results) counts.set(state, (counts.get(state) ?? 0) + 1);
    const parts = ['changed', 'pending', 'failed', 'skipped', 'excluded', 'unchanged']
      .filter((state) => counts.has(state))
      .map((state) => `${counts.get(state)} ${state === 'pending' ? 'would change' : state}`);
    if (owed.length > 0) this.#print(`A refresh is still owed to ${owed.join(', ')}; a later run will do it.\n`);
    this.#print(`${parts.join(', ') || 'No resources'}, in ${(ms / 1000).toFixed(2)}s.\n`);
  }

  flush(): void {
    if (this.#unwritten) process.stdout.write(this.#unwritten);
    this.#unwritten = '';
  }

  /** Buffers text, and writes it when the run next waits for something. */
  #print(text: string): void {
    if (!this.#unwritten) setImmediate(() => this.flush());
    this.#unwritten += text;
  }

  #printError(text: string): void {
    this.flush();
    process.stderr.write(text);
  }

  #label(word: keyof typeof COLOURS, stream: NodeJS.WriteStream): string {
    const text = (word === 'pending' ? 'would' : word).padEnd(LABEL_WIDTH);
    return stream.isTTY && !process.env.NO_COLOR ? `\x1b[${COLOURS[word]}m${text}\x1b[0m` : text;
  }

  #describe(result: ResourceResult, stream: NodeJS.WriteStream): string {
    const { state, message, changes, guards, output, position } = result;
    const listed = state === 'failed' || changes.length > 1;
    const headline = state === 'failed' || !listed ? message.replaceAll('\n', `\n${INDENT}`) : '';
    let text = `${this.#label(state, stream)}${formatReference(result)}${headline && `: ${headline}`}\n`;
    if (state === 'failed' && position) text += indent(`at ${position.file}:${position.line}:${position.column}`);
    if (this.#flags.debug) {
      for (const { kind, subject, step, detail } of guards) text += indent(`${kind} (${step}): ${subject}: ${detail}`);
    }
    for (const change of changes) {
      if (listed) text += indent(state === 'failed' ? `done: ${change.message}` : change.message);
      if (change.diff) text += indent(change.diff);
    }
    return text + output.map((line) => indent(`| ${line}`)).join('');
  }
}
