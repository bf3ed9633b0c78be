// Reads the tree of entities that a blueprint describes, each merged over its catalog types.
import { own } from '../../../model/value.ts';
import { MAX_DEPTH } from '../../common/limits.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { nearest } from '../../problems/suggest.ts';
import { type Entry, entriesOf, get, itemsOf, mappingOf, type Node, textOf } from '../../yaml/node.ts';
import { attempt, refuse } from '../refusal.ts';
import { chainIn } from '../values/expression.ts';
import { readAttachment } from './attachments.ts';
import { type Catalog, type Item, type Layer, TYPE_KEYS, typeName, typeOf } from './catalog.ts';
import { type Context, type Entity, lineage, type Setting } from './entity.ts';
import {
  className,
  declaredKey,
  ENTITY_TYPES,
  entityTypeFault,
  isJavaClass,
  type Kind,
  MERGED,
  spellingsOf,
} from './types.ts';

const MAX_ENTITIES = 10_000;
const ATTACHMENTS = ['brooklyn.initializers', 'brooklyn.enrichers', 'brooklyn.policies'];
const STRUCTURE = [
  ...[...TYPE_KEYS, ...ATTACHMENTS, 'id', 'name', 'location', 'locations', 'services'],
  ...['config', 'flags', 'children', 'parameters', 'tags', 'catalog'].map((key) => `brooklyn.${key}`),
];
const LABELS = ['description', 'origin', 'version', 'iconUrl', 'icon_url', 'tags', 'wrappedApp', 'defaultDisplayName'];
const MEMBERS = { first: 'dynamiccluster.firstmemberspec', member: 'dynamiccluster.memberspec' } as const;

function readParameter(node: Node, context: Context, problems: Problems): undefined {
  const name = textOf(node) ?? textOf(get(node, 'name'));
  if (name === undefined) return problems.add(node, 'a parameter needs a "name"');
  const { entity } = context;
  const key = declaredKey(entity.kind, name) ?? name;
  const basic = entity.parameters.get(key);
  const fallback = get(node, 'default');
  const constraints = itemsOf(get(node, 'constraints'));
  for (const constraint of constraints) {
    if (textOf(constraint) !== 'required') problems.warn(constraint, 'of all constraints, only "required" is checked');
  }
  entity.parameters.set(key, {
    place: node,
    type: textOf(get(node, 'type'))?.replace(/<.*/, '').split('.').at(-1)?.toLowerCase() ?? basic?.type,
    description: textOf(get(node, 'description') ?? get(node, 'label'))?.trim() ?? basic?.description,
    fallback: fallback ? { ...context, node: fallback } : basic?.fallback,
    required: constraints.some((constraint) => textOf(constraint) === 'required') || (basic?.required ?? false),
    merged: /deep.merge/i.test(textOf(get(node, 'inheritance.type')) ?? '') || (basic?.merged ?? false),
  });
}

function set(context: Context, { name, key, value }: Entry): void {
  const { config, kind } = context.entity;
  // `shell.env.NAME` sets one entry of the mapping.
  const mapping = MERGED.find((each) => name.startsWith(`${each}.`));
  const node = mapping ? mappingOf(key, [{ name: name.slice(mapping.length + 1), key, value }]) : value;
  const main = mapping ?? declaredKey(kind, name) ?? name;
  config.set(main, [...(config.get(main) ?? []), { ...context, node }]);
}

function readConfig(body: Node, context: Context, problems: Problems): void {
  const { kind, parameters } = context.entity;
  for (const entry of [...entriesOf(body), ...entriesOf(get(body, 'brooklyn.flags'))]) {
    const { name, key } = entry;
    if (STRUCTURE.includes(name)) continue;
    if (declaredKey(kind, name) || parameters.has(name)) set(context, entry);
    else if (!LABELS.includes(name)) {
      const near = nearest(name, [...STRUCTURE, ...spellingsOf(kind), ...parameters.keys()]);
      const advice = near && Math.abs(near.length - name.length) < 3 && `did you mean ${quote(near)}?`;
      const fault = `${quote(name)} is not declared for this type, so it is ignored, as in Brooklyn`;
      problems.warn(key, `${fault}; ${advice || 'move it under "brooklyn.config"'}`);
    }
  }
  const section = get(body, 'brooklyn.config');
  if (section && section.kind !== 'mapping') problems.add(section, '"brooklyn.config" must be a mapping');
  for (const entry of entriesOf(section)) set(context, entry);
}

function memberSpec({ node }: Setting): Node {
  const [call] = chainIn(node)?.calls ?? [];
  const [spec] = call?.name === 'entitySpec' ? call.args : [];
  if (spec && spec.kind !== 'chain') return spec;
  return !call && typeOf(node) ? node : refuse(node, 'a member must be given as "$brooklyn:entitySpec"');
}

export class EntityReader {
  readonly #catalog: Catalog;
  readonly #problems: Problems;
  #count = 0;

  constructor(catalog: Catalog, problems: Problems) {
    this.#catalog = catalog;
    this.#problems = problems;
  }

  /** Reads an entity and its children. `within` has the catalog items whose definitions `spec` is a part of. */
  read(spec: Node, outer?: Context, within: Item[] = []): Entity {
    const problems: Problems = this.#problems;
    // An item may have the name of the class that it wraps.
    const layers = this.#catalog.layersOf(
      spec,
      within.filter(({ id }) => isJavaClass(id)),
    );
    const circular = layers.find(({ item }) => item && within.includes(item))?.item;
    if (circular) problems.stop(spec, `the catalog item ${quote(circular.id)} contains itself`);
    if (++this.#count > MAX_ENTITIES || (outer && lineage(outer.entity).length > MAX_DEPTH))
      problems.stop(spec, `there are more than ${MAX_ENTITIES} entities, or more than ${MAX_DEPTH} levels of them`);

    const kind = this.#kindOf(layers[0], !outer);
    const labels = (key: string): string[] => layers.flatMap(({ body }) => textOf(get(body, key)) ?? []).reverse();
    const entity: Entity = {
      kind: kind ?? 'group',
      isRefused: !kind,
      place: spec,
      type: className(typeName(typeOf(spec))),
      ids: labels('id'),
      names: labels('name'),
      parent: outer?.entity,
      children: [],
      config: new Map(),
      parameters: new Map(),
      attachments: [],
      locations: [],
    };
    const contextOf = ({ item }: Layer): Context => ({ entity, scope: item ? entity : (outer?.scope ?? entity) });
    const enclosing = (item: Item | undefined): Item[] => (item ? [...within, item] : within);
    // A refused type's parameters and config are unknown, so only the entities below it are read.
    if (kind) {
      for (const layer of layers) {
        for (const node of itemsOf(get(layer.body, 'brooklyn.parameters')))
          readParameter(node, contextOf(layer), problems);
      }
    }
    for (const [index, layer] of layers.entries()) {
      const { body, item } = layer;
      const context = contextOf(layer);
      if (kind) this.#readLayer(body, context);
      const isWrapper = layers[index - 1]?.item === item && item !== undefined;
      const children = [isWrapper ? undefined : get(body, 'services'), get(body, 'brooklyn.children')];
      for (const child of children.flatMap(itemsOf)) entity.children.push(this.read(child, context, enclosing(item)));
      if (kind) continue;
      for (const { name, value } of [...entriesOf(body), ...entriesOf(get(body, 'brooklyn.config'))]) {
        const inner = /spec$/i.test(name) && get(value, '$brooklyn:entitySpec');
        if (inner) this.read(inner, context, enclosing(item));
      }
    }
    if (kind !== 'cluster') return entity;
    for (const role of ['first', 'member'] as const) {
      const setting = entity.config.get(MEMBERS[role])?.at(-1);
      const member = setting && attempt(problems, () => memberSpec(setting));
      if (member) entity.children.push(Object.assign(this.read(member, setting, within), { role }));
      else if (!setting && role === 'member') problems.add(spec, `a cluster needs "${MEMBERS[role]}"`);
    }
    return entity;
  }

  #kindOf({ body }: Layer, isRoot: boolean): Kind | undefined {
    const written = typeOf(body);
    if (!written) return isRoot || get(body, 'services') ? 'group' : this.#problems.add(body, '"type" is missing here');
    const type = typeName(written);
    const items = this.#catalog.items.map(({ id }) => id).filter((id) => id !== type);
    return own(ENTITY_TYPES, className(type)) ?? this.#problems.add(written, entityTypeFault(type, items));
  }

  #readLayer(body: Node, context: Context): void {
    const { entity } = context;
    readConfig(body, context, this.#problems);
    for (const node of ATTACHMENTS.flatMap((key) => itemsOf(get(body, key)))) {
      const attachment = readAttachment(node, context, this.#catalog, this.#problems);
      if (attachment) entity.attachments.push(attachment);
    }
    const locations = [get(body, 'location'), get(body, 'locations')].flatMap(itemsOf);
    if (locations.length > 0) entity.locations = locations.map((node) => ({ ...context, node }));
  }
}
