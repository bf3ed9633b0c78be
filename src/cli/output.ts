import { stripVTControlCharacters } from 'node:util';
import { createColors } from 'picocolors';

export type Colours = ReturnType<typeof createColors>;

export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== 'dumb';
}

export function coloursFor(stream: NodeJS.WriteStream): Colours {
  return createColors(isTerminal(stream) && !process.env.NO_COLOR);
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

export function tell(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function warn(warnings: string[]): void {
  for (const warning of warnings) tell(`warning: ${warning}`);
}

/** Colours any state of a deployment, machine, unit or task. */
export function paintState(colours: Colours, state: string, text = state): string {
  if (['ready', 'running', 'done'].includes(state)) return colours.green(text);
  if (['failed', 'lost'].includes(state)) return colours.red(text);
  return ['stopped', 'cancelled', 'gone'].includes(state) ? colours.dim(text) : colours.yellow(text);
}

/**
 * Strips control characters. A message can hold what a service printed, which must not move the cursor or break a
 * table.
 */
export function oneLine(text: string): string {
  return stripVTControlCharacters(text).replace(/\p{Cc}+/gu, ' ');
}

/** Lines up cells. A column that is empty below its heading is left out. */
export function table(colours: Colours, headings: string[], rows: string[][]): string {
  const widthOf = (cell: string): number => (cell.includes('\x1b') ? stripVTControlCharacters(cell) : cell).length;
  const columns: { index: number; width: number }[] = [];
  for (const [index, heading] of headings.entries()) {
    const widest = rows.reduce((most, row) => Math.max(most, widthOf(row[index] ?? '')), 0);
    if (widest > 0) columns.push({ index, width: Math.max(widest, heading.length) });
  }
  const line = (row: string[]): string =>
    columns
      .map(({ index, width }) => (row[index] ?? '') + ' '.repeat(width - widthOf(row[index] ?? '')))
      .join('  ')
      .trimEnd();
  return [colours.bold(line(headings)), ...rows.map(line)].join('\n');
}

export function localTime(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

export function elapsed({ startedAt, endedAt = Date.now() }: { startedAt: number; endedAt?: number }): string {
  const seconds = Math.max(0, endedAt - startedAt) / 1000;
  return seconds < 60 ? `${seconds.toFixed(1)}s` : `${Math.floor(seconds / 60)}m${Math.floor(seconds % 60)}s`;
}

/** Puts `prefix` before each line of text that arrives in pieces. */
export class PrefixedLines {
  readonly #stream: NodeJS.WriteStream;
  /** The prefix of the unfinished line, if there is one. */
  #open: string | undefined;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  /** Resolves once there is room for more. */
  async write(prefix: string, text: string): Promise<void> {
    if (text === '') return;
    let start = '';
    if (this.#open === undefined) start = prefix;
    else if (this.#open !== prefix) start = `\n${prefix}`;
    this.#open = text.endsWith('\n') ? undefined : prefix;
    const body = prefix ? text.replace(/\n(?!$)/g, () => `\n${prefix}`) : text;
    if (!this.#stream.write(start + body)) await new Promise((resolve) => this.#stream.once('drain', resolve));
  }
}
