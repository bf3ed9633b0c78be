const HIDDEN = '***';
/** Hiding a shorter value would garble ordinary text, and so give the value away. */
const SHORTEST = 4;
const SHORTEST_LINE = 16;

interface MaskStream {
  /** Gives what is safe to pass on. An ending that could be the start of a secret is held back. */
  push(text: string): string;
  /** Gives what was held back. */
  flush(): string;
}

/** Hides known secrets in text. It knows nothing of their other forms, such as base64. */
export class Mask {
  #values: string[] = [];

  get isEmpty(): boolean {
    return this.#values.length === 0;
  }

  /** Earlier values stay hidden, since a service goes on printing one until it has restarted. */
  add(secrets: string[]): void {
    // Output is cut into lines, which would leave a key of many lines in plain sight.
    const lines = secrets.flatMap((secret) => secret.split(/\r?\n/).filter((line) => line.length >= SHORTEST_LINE));
    const whole = secrets.map((secret) => secret.trim()).filter((secret) => secret.length >= SHORTEST);
    this.#values = [...new Set([...this.#values, ...whole, ...lines])].sort((a, b) => b.length - a.length);
  }

  apply(text: string): string {
    return this.#values.reduce((masked, value) => masked.replaceAll(value, HIDDEN), text);
  }

  /** For text that comes in pieces, with a secret perhaps split between two. */
  stream(): MaskStream {
    let held = '';
    return {
      push: (text) => {
        const masked = this.apply(held + text);
        const safe = Math.min(masked.length, ...this.#values.map((value) => startOfUnfinished(masked, value)));
        held = masked.slice(safe);
        return masked.slice(0, safe);
      },
      flush() {
        const rest = held;
        held = '';
        return rest;
      },
    };
  }
}

function startOfUnfinished(text: string, value: string): number {
  const first = value.charAt(0);
  for (let at = text.indexOf(first, text.length - value.length); at >= 0; at = text.indexOf(first, at + 1)) {
    if (value.startsWith(text.slice(at))) return at;
  }
  return text.length;
}
