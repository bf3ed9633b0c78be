// Looks up an entity's config: its own, its catalog types', its ancestors', and the defaults of parameters.
import type { Value } from '../../../model/value.ts';
import { isNull, type Node, type Place, toValue } from '../../yaml/node.ts';
import { readFlag } from '../../yaml/scalars.ts';
import type { Attachment } from '../entities/entity.ts';
import { type Entity, lineage, type Parameter, type Setting } from '../entities/entity.ts';
import { consumes, isCommand, MERGED } from '../entities/types.ts';
import { refuse } from '../refusal.ts';
import { entriesIn, type Lazy, type Result, staticValue } from './results.ts';
import type { View } from './view.ts';

export interface Found {
  result: Result;
  place: Place;
}

/** The entity and the ancestors from which it inherits the key. */
function sourcesOf(entity: Entity, key: string): Entity[] {
  const line = lineage(entity);
  const end = line.findIndex((each, index) => index > 0 && consumes(each.kind, key));
  return end < 0 ? line : line.slice(0, end);
}

export function parameterOf(entity: Entity, key: string): Parameter | undefined {
  return sourcesOf(entity, key)
    .map(({ parameters }) => parameters.get(key))
    .find(Boolean);
}

function hasExpression(node: Node): boolean {
  return JSON.stringify(toValue(node)).includes('"$brooklyn:');
}

/** Converts a Brooklyn port range to billet's form, which has a start and no end. */
export function portFrom(value: Value): Value {
  const [, first, more] = /^\s*(\d+)\s*([-+,])?/.exec(Array.isArray(value) ? value.join() : String(value)) ?? [];
  if (first === undefined) return value;
  return more ? `${first}+` : Number(first);
}

export function isPort(parameter: Parameter | undefined): boolean {
  return /^port(range)?$/.test(parameter?.type ?? '');
}

function mergedMapping(view: View, settings: Setting[]): Result {
  const entries = settings.flatMap((setting) => [...entriesIn(view.evaluate(setting), setting.node)]);
  return { kind: 'mapping', entries: new Map(entries) };
}

/** The value of a key, and where it was written. A parameter with a literal value becomes a reference to its input. */
export function findConfig(view: View, entity: Entity, key: string): Found | undefined {
  view.translation.asked.add(key);
  const sources = sourcesOf(entity, key);
  const parameter = parameterOf(entity, key);
  const written = sources.toReversed().flatMap(({ config }) => config.get(key) ?? []);
  const fallback = sources.map(({ parameters }) => parameters.get(key)?.fallback).find(Boolean);
  const setting = written.at(-1) ?? fallback;
  const place = setting?.node ?? parameter?.place;
  if (!place) return undefined;
  if (written.length > 0 && (MERGED.includes(key) || parameter?.merged))
    return { place, result: mergedMapping(view, written) };
  if (!parameter || isCommand(key) || MERGED.includes(key) || (setting && hasExpression(setting.node)))
    return setting && !isNull(setting.node) ? { place, result: view.evaluate(setting) } : undefined;

  const value = setting ? toValue(setting.node) : null;
  // Declaring one of Brooklyn's own keys again, as files do to hide it in a form, must not turn it on.
  if (value === null && !parameter.required && key.startsWith('latch.')) return undefined;
  const owner = setting?.entity ?? entity;
  const name = view.translation.layout?.of(owner)?.name ?? owner.ids[0] ?? owner.names[0] ?? owner.kind;
  const input = view.translation.inputs.parameter(
    key,
    name,
    parameter,
    isPort(parameter) ? portFrom(value) : value,
    place,
  );
  return { place, result: view.use(input) };
}

export function settingOf(view: View, { config }: Attachment, key: string): Found | undefined {
  const setting = config.get(key);
  return setting && { result: view.evaluate(setting), place: setting.node };
}

export function mappingAt(view: View, entity: Entity, key: string): Map<string, Lazy> {
  const found = findConfig(view, entity, key);
  return found ? entriesIn(found.result, found.place) : new Map();
}

export function textIn(found: Found | undefined): string | undefined {
  const value = found && staticValue(found.result, found.place);
  if (!found || value === null || value === undefined) return undefined;
  return typeof value === 'object' ? refuse(found.place, 'this must be text, not a list or a mapping') : String(value);
}

export function flagIn(found: Found | undefined): boolean | undefined {
  const text = textIn(found);
  return found && text !== undefined
    ? (readFlag(text) ?? refuse(found.place, 'this must be true or false'))
    : undefined;
}

const UNITS: [RegExp, number][] = [
  [/^(ms|milli(s|seconds?)?)?$/, 1],
  [/^s(ec(ond)?s?)?$/, 1000],
  [/^m(in(ute)?s?)?$/, 60_000],
  [/^h((ou)?rs?)?$/, 3_600_000],
  [/^d(ays?)?$/, 86_400_000],
];

/** Reads a duration, in milliseconds. A bare number is milliseconds to Brooklyn too. */
export function timeIn(found: Found | undefined): number | undefined {
  const text = textIn(found)?.trim().toLowerCase();
  if (!found || text === undefined) return undefined;
  let total = 0;
  const rest = text.replace(/(\d+\.?\d*)\s*([a-z]*)[\s,]*/g, (_all, amount, unit) => {
    total += Number(amount) * (UNITS.find(([pattern]) => pattern.test(unit))?.[1] ?? Number.NaN);
    return '';
  });
  return rest || Number.isNaN(total) ? refuse(found.place, 'this must be a time such as 30s, 5m or 1h') : total;
}

export function nativeTime(milliseconds: number | undefined): string | undefined {
  if (!milliseconds) return undefined;
  const [unit, size] = Object.entries({ h: 3_600_000, m: 60_000, s: 1000 }).find(
    ([, each]) => milliseconds % each === 0,
  ) ?? ['ms', 1];
  return `${milliseconds / size}${unit}`;
}
