// The last lines of output that arrives in pieces.
export interface Line {
  /** Counts from the first line ever, so it stays the same as older lines go. */
  number: number;
  text: string;
}

export const MOST_LINES = 1000;
const LONGEST_LINE = 2000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds a terminal's escape sequences.
const ESCAPES = /\u001b(\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b]*(\u0007|\u001b\\))/g;

/** What a terminal would leave of it: no colours, and only what follows the last carriage return. */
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
    this.#unfinished = (pieces.pop() ?? '').slice(-LONGEST_LINE);
    for (const piece of pieces.slice(-MOST_LINES)) {
      const cut = piece.length > LONGEST_LINE ? `${piece.slice(0, LONGEST_LINE)}…` : piece;
      this.#lines.push({ number: this.#count++, text: plain(cut) });
    }
    this.#lines = this.#lines.slice(-MOST_LINES);
  }

  get lines(): Line[] {
    const last = this.#unfinished ? [{ number: this.#count, text: plain(this.#unfinished) }] : [];
    return [...this.#lines, ...last].slice(-MOST_LINES);
  }
}
