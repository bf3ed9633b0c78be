// Evaluates `$brooklyn:` expressions.
import { own, type Value } from '../../../model/value.ts';
import { quote } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { entriesOf, type Node, type Place, scalarOf } from '../../yaml/node.ts';
import { type Context, type Entity, lineage, type Setting, subtree } from '../entities/entity.ts';
import { refuse } from '../refusal.ts';
import { findConfig } from './config.ts';
import { type Call, type Chain, chainIn } from './expression.ts';
import { fillFreemarker } from './freemarker.ts';
import {
  filtered,
  isNothing,
  known,
  opened,
  type Part,
  partsOf,
  type Result,
  staticValue,
  textFrom,
} from './results.ts';
import { builtInSensor, entityResult, sensorOf } from './sensors.ts';
import type { View } from './view.ts';

interface Invocation extends Context {
  view: View;
  place: Place;
  /** What the call is made on: the entity where it is written, unless an earlier call led to another. */
  target: Entity;
  args: Call['args'];
  arg(index: number): Result;
  /** An argument that must be known now. */
  word(index: number): string;
}

type Relatives = (call: Invocation) => Entity[];

const below: Relatives = ({ target }) => subtree(target).slice(1);
const children: Relatives = ({ target }) => target.children;
/** All entities, nearest first, so that two copies of a catalog item each find their own parts. */
const everywhere: Relatives = ({ target }) => lineage(target).flatMap(subtree);
const SEARCHES: Record<string, Relatives> = {
  global: everywhere,
  child: children,
  member: children,
  descendant: below,
  sibling: ({ target }) => target.parent?.children ?? [],
  ancestor: ({ target }) => lineage(target).slice(1),
  application: ({ view }) => [view.translation.root],
};
const STEPS: Record<string, (call: Invocation) => Entity> = {
  this: ({ target }) => target,
  parent: ({ target, place }) => target.parent ?? refuse(place, 'the application has no parent'),
  root: ({ view }) => view.translation.root,
  scoperoot: ({ scope }) => scope,
};

function navigate(call: Invocation, scope: string, idAt = 0): Result {
  const { view, place } = call;
  const search = (relatives: Entity[]): Entity => {
    const id = call.word(idAt);
    const ids = [...new Set(relatives.flatMap((each) => each.ids))];
    const what = scope === 'global' ? 'entity' : scope;
    return (
      relatives.find((each) => each.ids.includes(id)) ?? refuse(place, unknown(what, id, ids, 'give it that "id"'))
    );
  };
  const relatives = own(SEARCHES, scope);
  const given = relatives && call.arg(idAt);
  if (given?.kind === 'entity') return given;
  const entity = relatives ? search(relatives(call)) : own(STEPS, scope)?.(call);
  if (!entity) return refuse(place, unknown('scope', scope, Object.keys({ ...SEARCHES, ...STEPS })));
  return entityResult(view, entity, place);
}

function configOf(view: View, entity: Entity, key: string, place: Place): Result {
  // A key that holds a port range evaluates to the port that was chosen, since a range is of no use to a command.
  const isChosen = view.translation.ports
    .get(entity)
    ?.some((port) => port.key === key && (port.isTyped || port.number.endsWith('+')));
  const sensor = isChosen || key === 'cluster.member.id' ? builtInSensor(view, entity, key, place) : undefined;
  return sensor ?? findConfig(view, entity, key)?.result ?? known(null, place);
}

function formatString({ args, arg, word, place }: Invocation): Result {
  let next = 0;
  const parts = word(0)
    .split(/(%(?:\d+\$)?[-+#0,.\d]*[a-z%]?)/i)
    .flatMap((piece, index): Part[] => {
      if (index % 2 === 0) return [piece];
      if (piece === '%%' || piece === '%n') return [piece === '%n' ? '\n' : '%'];
      const [, position] =
        /^%(?:(\d+)\$)?[sdb]$/.exec(piece) ??
        refuse(place, `cannot format with ${quote(piece)}: use %s or %d, and %% for a percent sign`);
      const wanted = position ? Number(position) : ++next;
      if (wanted >= args.length) refuse(place, `the format asks for more than its ${args.length - 1} values`);
      const value = arg(wanted);
      return isNothing(value) ? ['null'] : partsOf(value);
    });
  return textFrom(parts);
}

/** Encodes as Java's URLEncoder does. */
function urlEncode(value: Value): string {
  return new URLSearchParams({ '': String(value) }).toString().slice(1);
}

function regexReplacement({ args, arg, word, place }: Invocation): Result {
  if (args.length < 3) refuse(place, 'regexReplacement needs a text, a pattern and a replacement');
  const [source, pattern, replacement] = [arg(0), word(1), word(2)];
  // Liquid has no regular expressions, but most patterns are plain text.
  if (source.kind === 'text' && /^([^\\^$.|?*+()[\]{}"]|\\[^\w"])+$/.test(pattern) && !/[$\\"]/.test(replacement)) {
    const text = pattern.replace(/\\(.)/g, '$1');
    const filter = `replace: ${JSON.stringify(text)}, ${JSON.stringify(replacement)}`;
    return filtered(source, filter, (value) => String(value).replaceAll(text, replacement));
  }
  const text = word(0);
  const spelled = replacement.replace(/\$0|\\(.)/g, (_all, sign) => (sign === '$' ? '$$' : (sign ?? '$&')));
  try {
    return known(text.replace(new RegExp(pattern, 'g'), spelled), place);
  } catch {
    return refuse(place, `cannot read the regular expression ${quote(pattern)}`);
  }
}

/** Fills in FreeMarker text for an entity. */
export function fillTemplate(view: View, entity: Entity, text: Node & { kind: 'scalar' }, extra: Result): Result {
  return fillFreemarker(text, extra, {
    config: (key, place) => configOf(view, entity, key, place),
    sensor: (name, place) => sensorOf(view, entity, name, place),
  });
}

function attributeWhenReady({ view, target, word, place }: Invocation): Result {
  return sensorOf(view, target, word(0), place);
}

function impossible(why: string): (call: Invocation) => never {
  return ({ place }) => refuse(place, why);
}

const FUNCTIONS: Record<string, (call: Invocation) => Result> = {
  config: ({ view, target, word, place }) => configOf(view, target, word(0), place),
  attributeWhenReady,
  attributeWhenReadyAllowingOnFire: attributeWhenReady,
  entityId: ({ view, target, place }) => sensorOf(view, target, 'entity.id', place),
  sensor: ({ args, word, place }) => known(word(Math.max(args.length - 1, 0)), place),
  formatString,
  regexReplacement,
  literal: ({ args: [value], arg, place }) => (value?.kind === 'scalar' ? known(value.value, place) : arg(0)),
  urlEncode: ({ arg }) => filtered(arg(0), 'url_encode', urlEncode),
  template: ({ view, target, args, arg, word, place }) =>
    fillTemplate(view, target, scalarOf(place, word(0)), args.length > 1 ? arg(1) : known(null, place)),
  external: ({ view, word, place }) => {
    const description = `${word(1)}, which Brooklyn took from ${word(0)}`;
    return view.use(view.translation.inputs.secret(word(1), word(0), { description }, place));
  },
  entity: (call) => navigate(call, 'global'),
  component: (call) =>
    call.args.length < 2
      ? navigate(call, 'global')
      : navigate(call, call.word(0).toLowerCase().replace(/[-_]/g, ''), 1),
  ...Object.fromEntries(
    ['self', 'parent', 'root', 'scopeRoot', 'child', 'sibling', 'descendant', 'ancestor', 'member', 'application'].map(
      (name) => [name, (call: Invocation) => navigate(call, name === 'self' ? 'this' : name.toLowerCase())],
    ),
  ),
  object: impossible('cannot use $brooklyn:object: it makes a Java object; write the value out'),
  entitySpec: impossible("an entitySpec can only be a cluster's member"),
  effector: impossible('a value cannot come from running an effector; publish it with a sensor'),
  location: impossible('a location is not a value here; use host.address, or write the value out'),
};

function indexed(container: Result, key: string, place: Place): Result {
  const open = opened(container, place);
  let found: Result | undefined;
  if (open.kind === 'mapping') found = open.entries.get(key)?.get();
  if (open.kind === 'list') found = open.items[Number(key)];
  return found ?? refuse(place, `there is nothing at [${key}] that is known before anything runs`);
}

function follow(view: View, context: Context, chain: Chain): Result {
  let last: Result | undefined;
  for (const { name, args } of chain.calls) {
    const arg = (index: number): Result =>
      resultOf(
        view,
        context,
        args[index] ?? refuse(chain, `${name} needs ${index ? 'more arguments' : 'an argument'}`),
      );
    const word = (index: number): string =>
      String(
        staticValue(arg(index), chain) ?? refuse(chain, `${name} is given no value here; set the config that it reads`),
      );
    if (last && name === '[]') last = indexed(last, word(0), chain);
    else if (last && last.kind !== 'entity')
      refuse(chain, `cannot call ${name} here: what comes before it is no entity`);
    else {
      const run = own(FUNCTIONS, name) ?? refuse(chain, unknown('function', name, Object.keys(FUNCTIONS)));
      const call = { ...context, view, place: chain, target: last?.entity ?? context.entity, args, arg, word };
      last = last?.isFirst ? view.asFirst(call.target, () => run(call)) : run(call);
    }
  }
  return last ?? known(null, chain);
}

function resultOf(view: View, context: Context, node: Node | Chain): Result {
  return view.nested(node, () => {
    if (node.kind === 'chain') return follow(view, context, node);
    const chain = chainIn(node);
    if (chain) return follow(view, context, chain);
    if (node.kind === 'scalar') return known(node.value, node);
    if (node.kind === 'list') return { kind: 'list', items: node.items.map((item) => resultOf(view, context, item)) };
    const entries = entriesOf(node).map(({ name, key, value }) => {
      const text = String(staticValue(resultOf(view, context, scalarOf(key, name)), key));
      return [text, { place: key, get: () => resultOf(view, context, value) }] as const;
    });
    return { kind: 'mapping', entries: new Map(entries) };
  });
}

export function evaluate(view: View, { node, entity, scope }: Setting): Result {
  return resultOf(view, { entity, scope }, node);
}
