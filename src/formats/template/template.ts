// Renders Liquid templates, with no access to files and with limits on time and memory.
import type { Context, Liquid, Template as Parsed } from 'liquidjs';
import { isTemplate, type Template, type Templated } from '../../model/blueprint/blueprint.ts';
import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';
import { isRecord, mapValues, type Value } from '../../model/value.ts';
import { MAX_TEMPLATE_BYTES, MAX_TEMPLATE_MS } from '../common/limits.ts';
import { nearest } from '../problems/suggest.ts';
import { liquidjs } from './library.ts';
import { trackFilters } from './taint/filters.ts';
import { Printed, renderText, trackTags } from './taint/output.ts';
import { trackRanges } from './taint/ranges.ts';
import { isTainted, secretForms, trackValues, untaint } from './taint/value.ts';

const MAX_CACHED = 2000;
const cache = new Map<string, Parsed[]>();
let engine: Liquid | undefined;

/** A Liquid register that is set when a value is wanted as it is, not as text. */
const TYPED = 'typed';

function holdsMapping(value: unknown): boolean {
  return Array.isArray(value) ? value.some(holdsMapping) : isRecord(liquidjs().toValue(value));
}

/** Wraps each output value. Refuses a mapping, which Liquid would write as "[object Object]". */
function printable(this: { context: Context }, value: unknown): string {
  if (this.context.getRegister(TYPED) !== true && holdsMapping(value)) {
    throw new Error('a mapping cannot be written as text; name one of its keys, or add "| json"');
  }
  return new Printed(value) as never;
}

function liquid(): Liquid {
  if (engine) return engine;
  const { Liquid } = liquidjs();
  engine = new Liquid({
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    templates: {},
    outputEscape: printable,
    // A fixed locale and time zone spare a slow look-up, and give the same text on every host.
    locale: 'en-US',
    timezoneOffset: 0,
    memoryLimit: MAX_TEMPLATE_BYTES,
    renderLimit: MAX_TEMPLATE_MS,
  });
  for (const tag of ['include', 'render', 'layout']) delete engine.tags[tag];
  trackValues();
  trackFilters(engine);
  trackTags(engine);
  trackRanges();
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
  return { cause, offset: liquidjs().LiquidError.is(error) ? error.token.begin : 0 };
}

export interface Variable {
  /** The variable's path, up to the first step that is itself a variable: `['inputs']` for `inputs[name].size`. */
  path: string[];
  offset: number;
}

/** The variables that a template reads from its scope. Throws for bad syntax. */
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

/** A value as it would be after a round trip through JSON, but with its secrets still marked. */
function normalized(value: unknown): unknown {
  if (isTainted(value)) return value;
  if (secretForms(value).length === 0) return JSON.parse(JSON.stringify(liquidjs().toValue(value) ?? null));
  if (Array.isArray(value)) return value.map(normalized);
  const entries = Object.entries(value as object).filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([key, item]) => [key, normalized(item)]));
}

/** Renders a template, and marks the parts of the result that come from a secret in `scope`. */
function renderMarked({ $template, typed }: Template, scope: object): unknown {
  const { Context, Output, toValueSync } = liquidjs();
  const parsed = parse($template);
  const [only] = parsed;
  const context = new Context(scope, liquid().options, { sync: true }, { liquid: liquid() });
  if (!typed || parsed.length > 1 || !(only instanceof Output)) return renderText(liquid(), parsed, context);
  context.setRegister(TYPED, true);
  return normalized((toValueSync(only.value.value(context, false)) as Printed).value);
}

export function render(template: Template, scope: object): Value {
  return untaint(renderMarked(template, scope)) as Value;
}

const plain = new WeakMap<object, boolean>();

/** Whether a value holds no Template. Filling in does not copy such a value, so all results share it. */
function isPlain(value: unknown): boolean {
  if (typeof value !== 'object' || value === null || '$source' in value) return true;
  let known = plain.get(value);
  if (known === undefined) {
    known = !isTemplate(value) && Object.values(value).every(isPlain);
    plain.set(value, known);
  }
  return known;
}

/** The keys and indexes that lead to a part of a value. */
export type Path = (string | number)[];

/** Formats a path, as in `service.start[2]`. */
export function formatPath(path: Path): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`));
  return steps.join('').replace(/^\./, '');
}

function fillAt(path: Path, value: unknown, scope: object, finish: (filled: unknown, path: Path) => unknown): unknown {
  if (isPlain(value)) return value;
  if (Array.isArray(value)) return value.map((item, index) => fillAt([...path, index], item, scope, finish));
  if (!isRecord(value)) return value;
  if (!isTemplate(value)) return mapValues(value, (item, key) => fillAt([...path, key], item, scope, finish));
  try {
    return finish(renderMarked(value, scope), path);
  } catch (error) {
    const original = liquidjs().LiquidError.is(error) ? error.originalError : error;
    if (isBilletError(original)) throw original;
    throw new BilletError('invalid', `cannot fill in ${formatPath(path) || 'the template'}: ${faultOf(error).cause}`);
  }
}

/**
 * Fills in every Template inside `value`, reading only the parts of `scope` that they use. Neither `value` nor the
 * result may be changed later. `onSecret` is called with each path at which a secret lands, and the forms that it has
 * there.
 */
export function fill<T>(value: Templated<T>, scope: object, onSecret?: (path: Path, forms: string[]) => void): T {
  return fillAt([], value, scope, (filled, path) => {
    const forms = secretForms(filled);
    if (forms.length === 0) return filled;
    onSecret?.(path, forms);
    return untaint(filled);
  }) as T;
}

/** Like `fill`, for a value that goes into another template's scope: its secrets stay marked. */
export function fillMarked(value: unknown, scope: object): unknown {
  return fillAt([], value, scope, (filled) => filled);
}
