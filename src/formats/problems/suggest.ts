import { quote } from './problems.ts';

/**
 * The edit distance between two words, where swapping two neighbours counts as one edit. Plain Levenshtein counts two,
 * which would lose the suggestion for "prot" or "nmae".
 */
function distance(a: string, b: string): number {
  const width = b.length + 1;
  const table: number[] = [];
  const at = (i: number, j: number): number => table[i * width + j] ?? 0;
  for (let i = 0; i <= a.length; i++) {
    for (let j = 0; j <= b.length; j++) {
      if (i === 0 || j === 0) table.push(i + j);
      else {
        const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : Infinity;
        const change = at(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]);
        table.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, change, swap));
      }
    }
  }
  return at(a.length, b.length);
}

export function nearest(word: string, known: readonly string[]): string | undefined {
  if (word.length < 2 || word.length > 80) return undefined;
  let best: string | undefined;
  let limit = Math.max(1, Math.floor(word.length / 3));
  for (const candidate of known) {
    const edits = distance(word.toLowerCase(), candidate.toLowerCase());
    if (edits <= limit) [best, limit] = [candidate, edits - 1];
  }
  return best ?? known.find((name) => name.length > 2 && (word.endsWith(name) || word.startsWith(name)));
}

/** Words an error such as `unknown port "htp"; did you mean "http"?`. It lists the choices if none is near. */
export function unknown(what: string, word: string, known: readonly string[], ifNone = 'none is declared'): string {
  const near = nearest(word, known);
  const choices = known.slice(0, 30).join(', ') + (known.length > 30 ? ', ...' : '');
  let advice = choices ? `choose from ${choices}` : ifNone;
  if (near) advice = `did you mean ${quote(near)}?`;
  return `unknown ${what} ${quote(word)}; ${advice}`;
}
