// Carries the mark of a secret through Liquid's filters, whichever they are.
import type { FilterImplOptions, Liquid } from 'liquidjs';
import { MIN_SECRET_LENGTH } from '../../../model/util/mask.ts';
import { liquidjs } from '../library.ts';
import { isTainted, leavesOf, Tainted, taint, untaint } from './value.ts';

type FilterHandler = Exclude<FilterImplOptions, { handler: unknown }>;

function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  return Array.isArray(value) ? value.map((item) => mapLeaves(item, change)) : change(value);
}

/** What is left of `text` around each of `forms`. */
function around(text: string, forms: string[]): string[] {
  const longestFirst = forms.toSorted((a, b) => b.length - a.length);
  return longestFirst.reduce((parts, form) => parts.flatMap((part) => part.split(form)), [text]);
}

/** These filters give a count or a position, which is no secret. */
const COUNTING_FILTERS = new Set(['size', 'number_of_words', 'find_index', 'find_index_exp']);
const JSON_FILTERS = new Set(['json', 'jsonify', 'inspect']);

/**
 * Marks one text or number that a filter made from `inputs`. All of it is secret, except what can be told apart:
 * a file that is escaped as a whole must not have its every line masked. `filterAlone` filters a secret by itself.
 */
function taintResult(result: string | number, inputs: unknown[], filterAlone: (form: string) => unknown): unknown {
  const text = String(result);
  const tainted = inputs.filter(isTainted);
  const unchanged = tainted.find((input) => input.valueOf() === result);
  if (unchanged) return unchanged;
  if (inputs.includes(result)) return result;

  const forms = tainted.flatMap(Tainted.formsOf);
  const found: string[] = [];
  for (const form of forms) {
    const filtered = text.includes(form) ? form : filterAlone(form);
    if (typeof filtered === 'string' && filtered !== '' && text.includes(filtered)) found.push(filtered);
  }
  // Pieces that are too short to be masked by themselves are masked as they now stand together.
  if (found.some((form) => form.length < MIN_SECRET_LENGTH) && found.length > 1) return taint(result, [...found, text]);
  if (found.length === forms.length) return taint(result, found);

  const harmless = inputs.flatMap((input) => {
    if (isTainted(input)) return around(String(input), Tainted.formsOf(input));
    return typeof input === 'string' ? [input] : [];
  });
  const unexplained = around(text, found).filter((part) => !harmless.some((other) => other.includes(part)));
  return taint(result, [...found, ...unexplained]);
}

/** Wraps a filter so that it works on plain values, and its result is marked if an input was. */
function tracked(name: string, filter: FilterImplOptions): FilterImplOptions {
  const handler = typeof filter === 'function' ? filter : filter.handler;
  const isJson = JSON_FILTERS.has(name);
  return function (subject: unknown, ...args: unknown[]): unknown {
    const inputs = leavesOf([subject, args], isJson);
    if (!inputs.some(isTainted)) return handler.call(this, subject, ...args);

    const plain = (value: unknown): unknown =>
      isJson ? untaint(value) : mapLeaves(value, (leaf) => (isTainted(leaf) ? leaf.valueOf() : leaf));
    const run = (value: unknown): unknown =>
      liquidjs().toValueSync(handler.call(this, plain(value), ...args.map(plain)));
    const result = run(subject);
    if (COUNTING_FILTERS.has(name)) return result;
    const filterAlone = (form: string): unknown => {
      if (isJson) return JSON.stringify(form).slice(1, -1);
      // The secret is filtered alone only if the filter had it as part of a longer text.
      return isTainted(subject) && String(subject) !== form && String(subject).includes(form) ? run(form) : undefined;
    };
    return mapLeaves(result, (leaf) =>
      typeof leaf === 'string' || typeof leaf === 'number' ? taintResult(leaf, inputs, filterAlone) : leaf,
    );
  };
}

export function trackFilters(liquid: Liquid): void {
  for (const [name, filter] of Object.entries(liquid.filters)) liquid.registerFilter(name, tracked(name, filter));

  // `sum: "key"` computes from values inside mappings, where `tracked` does not look. `map` takes them out first.
  const { map, sum } = liquid.filters as Record<'map' | 'sum', FilterHandler>;
  liquid.registerFilter('sum', function* (list: unknown, key: unknown): Generator<unknown, unknown> {
    return yield sum.call(this, key ? yield map.call(this, list, key) : list);
  });
}
