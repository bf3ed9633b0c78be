// The last lines of output that arrives in pieces.
export interface Line {
  /** Counts from the first line ever, so a line keeps its number as older lines are dropped. */
  number: number;
  text: string;
}

export const MAX_LINES = 1000;
const MAX_LINE_LENGTH = 2000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds a terminal's escape sequences.
const ESCAPES = /\u001b(\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b]*(\u0007|\u001b\\))/g;

/** A line as a terminal would leave it: no colours, and only what follows the last carriage return. */
export function plain(text: string): string {
  const shown = text.replace(ESCAPES, '').replace(/\r+$/, '');
  return shown.slice(shown.lastIndexOf('\r') + 1);
}

export class Tail {
  #lines: Line[] = [];
  #count = 0;
  #unfinished = '';

  push(text: string): void {
    const pieces = (this.#unfinished + text).split('\n');
    this.#unfinished = (pieces.pop() ?? '').slice(-MAX_LINE_LENGTH);
    for (const piece of pieces.slice(-MAX_LINES)) {
      const cut = piece.length > MAX_LINE_LENGTH ? `${piece.slice(0, MAX_LINE_LENGTH)}…` : piece;
      this.#lines.push({ number: this.#count++, text: plain(cut) });
    }
    this.#lines = this.#lines.slice(-MAX_LINES);
  }

  get lines(): Line[] {
    const last = this.#unfinished ? [{ number: this.#count, text: plain(this.#unfinished) }] : [];
    return [...this.#lines, ...last].slice(-MAX_LINES);
  }
}
