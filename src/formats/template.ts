// Liquid, with no way to reach a file and with limits on time and memory.
import { Context, Liquid, LiquidError, Output, type Template as Parsed, toValue, toValueSync } from 'liquidjs';
import { isTemplate, type Template, type Templated } from '../model/blueprint.ts';
import { BilletError, isBilletError, messageOf } from '../model/errors.ts';
import { isRecord, mapValues, type Value } from '../model/value.ts';
import { MAX_TEMPLATE_BYTES, MAX_TEMPLATE_MS } from './limits.ts';
import { nearest } from './suggest.ts';

const MAX_CACHED = 2000;
const cache = new Map<string, Parsed[]>();
let engine: Liquid | undefined;

/** In a context's registers: the value is wanted as it is, not as text. */
const TYPED = 'typed';

function holdsMapping(value: unknown): boolean {
  return Array.isArray(value) ? value.some(holdsMapping) : isRecord(toValue(value));
}

/** Liquid would write a mapping as "[object Object]". */
function printable(this: { context: Context }, value: unknown): string {
  if (this.context.getRegister(TYPED) !== true && holdsMapping(value)) {
    throw new Error('a mapping cannot be written as text; name one of its keys, or add "| json"');
  }
  return value as string;
}

function liquid(): Liquid {
  if (engine) return engine;
  engine = new Liquid({
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    templates: {},
    outputEscape: printable,
    // Naming these spares a slow look-up, and gives the same text on every host.
    locale: 'en-US',
    timezoneOffset: 0,
    memoryLimit: MAX_TEMPLATE_BYTES,
    renderLimit: MAX_TEMPLATE_MS,
  });
  for (const tag of ['include', 'render', 'layout']) delete engine.tags[tag];
  return engine;
}

function parse(text: string): Parsed[] {
  let parsed = cache.get(text);
  if (!parsed) {
    parsed = liquid().parse(text);
    if (cache.size >= MAX_CACHED) cache.clear();
    cache.set(text, parsed);
  }
  return parsed;
}

export function hasTemplate(text: string): boolean {
  return text.includes('{{') || text.includes('{%');
}

/** A template that gives exactly this text, whatever is put after it. */
export function literalTemplate(text: string): string {
  if (!hasTemplate(text) && !text.endsWith('{')) return text;
  return /endraw|\{$/.test(text) ? text.replaceAll('{', '{{ "{" }}') : `{% raw %}${text}{% endraw %}`;
}

function unknownFilter(name: string): string {
  const near = nearest(name, Object.keys(liquid().filters));
  return `Liquid has no filter "${name}"${near ? ` (did you mean "${near}"?)` : ''}`;
}

/** What went wrong in a template, and how far into its text. */
export function faultOf(error: unknown): { cause: string; offset: number } {
  const cause = messageOf(error)
    .replace(/, line:\d+, col:\d+$/, '')
    .replace(/^undefined variable: (.*)/, '"$1" is not defined')
    .replace(/^undefined filter: (.*)/, (_all, name) => unknownFilter(name));
  return { cause, offset: LiquidError.is(error) ? error.token.begin : 0 };
}

export interface Variable {
  /** Up to the first step that is itself a variable: `['inputs']` for `inputs[name].size`. */
  path: string[];
  offset: number;
}

/** What a template reads from its scope. Throws for bad syntax. */
export function variablesIn(text: string): Variable[] {
  const starts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  const { globals } = liquid().analyzeSync(parse(text), { partials: false });
  return Object.values(globals)
    .flat()
    .map(({ segments, location }) => {
      const end = segments.findIndex((segment) => typeof segment === 'object');
      const path = segments.slice(0, end < 0 ? undefined : end).map(String);
      return { path, offset: (starts[location.row - 1] ?? 0) + location.col - 1 };
    });
}

export function render({ $template, typed }: Template, scope: object): Value {
  const parsed = parse($template);
  const [only] = parsed;
  if (!typed || parsed.length > 1 || !(only instanceof Output)) return liquid().renderSync(parsed, scope);
  const context = new Context(scope, liquid().options, { sync: true }, { liquid: liquid() });
  context.setRegister(TYPED, true);
  return JSON.parse(JSON.stringify(toValue(toValueSync(only.value.value(context, false))) ?? null));
}

const plain = new WeakMap<object, boolean>();

/** Whether it holds no Template. Such a part is shared by all that is filled in from it. */
function isPlain(value: unknown): boolean {
  if (typeof value !== 'object' || value === null || '$source' in value) return true;
  let known = plain.get(value);
  if (known === undefined) {
    known = !isTemplate(value) && Object.values(value).every(isPlain);
    plain.set(value, known);
  }
  return known;
}

function fillAt(path: string, value: unknown, scope: object): unknown {
  if (isPlain(value)) return value;
  if (Array.isArray(value)) return value.map((item, index) => fillAt(`${path}[${index}]`, item, scope));
  if (!isRecord(value)) return value;
  if (!isTemplate(value)) return mapValues(value, (item, key) => fillAt(path ? `${path}.${key}` : key, item, scope));
  try {
    return render(value, scope);
  } catch (error) {
    const original = LiquidError.is(error) ? error.originalError : error;
    if (isBilletError(original)) throw original;
    throw new BilletError('invalid', `cannot fill in ${path || 'the template'}: ${faultOf(error).cause}`);
  }
}

/** Fills in every Template inside `value`. Of `scope`, it touches only what they use. Neither `value` nor the result may be changed later. */
export function fill<T>(value: Templated<T>, scope: object): T {
  return fillAt('', value, scope) as T;
}
