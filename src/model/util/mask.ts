const HIDDEN = '***';
/** A shorter secret is hidden only as a whole word. Hiding it inside words would garble text, and so give it away. */
export const MIN_SECRET_LENGTH = 4;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;

type Span = [start: number, end: number];

interface MaskStream {
  /** Returns the masked text that is safe to pass on. An ending that could be the start of a secret is held back. */
  push(text: string): string;
  /** Gives what was held back. */
  flush(): string;
}

/** Hides known secrets in text. It knows nothing of their other forms, such as base64. */
export class Mask {
  readonly #values = new Set<string>();

  constructor(secrets: Iterable<string> = []) {
    this.add(secrets);
  }

  get isEmpty(): boolean {
    return this.#values.size === 0;
  }

  /**
   * Adds secrets. Earlier values stay hidden, since a service goes on printing an old secret until it has restarted.
   */
  add(secrets: Iterable<string>): void {
    for (const secret of secrets) for (const spelling of spellingsOf(secret)) this.#values.add(spelling);
  }

  apply(text: string): string {
    return hide(text, this.#spansIn(text), 0, text.length).masked;
  }

  /** The parts of `text` that `apply` would hide. */
  find(text: string): string[] {
    return [...new Set(this.#spansIn(text).map((span) => text.slice(...span)))];
  }

  /** A mask for text that arrives in pieces, where a secret may be split between two pieces. */
  stream(): MaskStream {
    let held = '';
    /** How much of `held` has been passed on already. */
    let passed = 0;
    return {
      push: (piece) => {
        const text = held + piece;
        let safe = text.length;
        for (const value of this.#values) safe = Math.min(safe, startOfUnfinished(text, value));
        const { masked, end } = hide(text, this.#spansIn(text), passed, safe);
        // One more character is kept, which tells whether the held text begins a word.
        const kept = Math.max(0, safe - 1);
        held = text.slice(kept);
        passed = end - kept;
        return masked;
      },
      flush: () => {
        const { masked } = hide(held, this.#spansIn(held), passed, held.length);
        held = '';
        passed = 0;
        return masked;
      },
    };
  }

  /** The spans of `text` that hold secrets, in order, with overlapping spans joined. */
  #spansIn(text: string): Span[] {
    const found: Span[] = [];
    for (const value of this.#values) {
      for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
        const end = at + value.length;
        if (value.length >= MIN_SECRET_LENGTH || !WORD_CHARACTER.test(text.charAt(at - 1) + text.charAt(end)))
          found.push([at, end]);
      }
    }
    const spans: Span[] = [];
    for (const span of found.sort(([a], [b]) => a - b)) {
      const last = spans.at(-1);
      if (last && span[0] < last[1]) last[1] = Math.max(last[1], span[1]);
      else spans.push(span);
    }
    return spans;
  }
}

/** A secret of several lines may be printed with other line ends, on one line as `echo $KEY` does, or line by line. */
function spellingsOf(secret: string): string[] {
  const whole = secret.trim();
  const lines = whole.split(/\r?\n/);
  if (lines.length === 1) return whole ? [whole] : [];
  const longLines = lines.map((line) => line.trim()).filter((line) => line.length >= MIN_SECRET_LENGTH);
  return [whole, lines.join('\n'), lines.join('\r\n'), whole.replace(/\s+/g, ' '), ...longLines];
}

/** Masks `text` from `from` to `to`, or to the end of a span that begins before `to`. */
function hide(text: string, spans: Span[], from: number, to: number): { masked: string; end: number } {
  let masked = '';
  let at = from;
  for (const [start, end] of spans) {
    if (start >= to) break;
    if (start >= at) masked += text.slice(at, start) + HIDDEN;
    at = Math.max(at, end);
  }
  return { masked: masked + text.slice(at, to), end: Math.max(at, to) };
}

function startOfUnfinished(text: string, value: string): number {
  const first = value.charAt(0);
  for (let at = text.indexOf(first, text.length - value.length); at >= 0; at = text.indexOf(first, at + 1)) {
    if (value.startsWith(text.slice(at))) return at;
  }
  return text.length;
}
