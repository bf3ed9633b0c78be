// Translates a Brooklyn blueprint or catalog into the tree of a native blueprint.

import type { Files } from '../files/files.ts';
import type { MergeContext, Merged } from '../format.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { nearest } from '../problems/suggest.ts';
import { get, type Node, textOf, toValue } from '../yaml/node.ts';
import { childMode, type Translated, translateApplication } from './application/application.ts';
import { checkTargets } from './application/effectors.ts';
import { checkPolicies } from './application/policies.ts';
import { planPorts } from './application/ports.ts';
import { Catalog, type Item, typeName, typeOf } from './entities/catalog.ts';
import { subtree } from './entities/entity.ts';
import { Layout } from './entities/layout.ts';
import { EntityReader } from './entities/read-entities.ts';
import { className, declaredKey, ENTITY_TYPES, spellingsOf } from './entities/types.ts';
import { Inputs } from './inputs.ts';
import { translateLocation } from './location/location.ts';
import { titleName } from './names.ts';
import { at, nodeOf, type Tree } from './native-tree.ts';
import { attempt } from './refusal.ts';
import { evaluate } from './values/evaluate.ts';
import { type Translation, View } from './values/view.ts';

export interface Brooklyn {
  name?: string;
  translate(context: MergeContext): Required<Merged>;
}

/** Keys that Brooklyn acts on, and billet does not. */
const IGNORED: Record<string, string> = {
  'cluster.initial.quorumSize': 'a deploy succeeds only when every unit is ready',
  'dynamiccluster.maxConcurrentChildCommands': 'all members start together',
  'dynamiccluster.availabilityZones': "units are spread over all the location's zones",
  'skip.start.ifRunning': 'billet starts every service itself',
};

/**
 * Chooses the item of a catalog to deploy: a deployable item that no other item uses, and a template if there is one.
 */
function mainItem(catalog: Catalog, items: Item[], document: Node, problems: Problems): Item {
  const deployable = items.filter(({ itemType = 'entity', body }) => {
    const type = className(typeName(typeOf(catalog.layersOf(body)[0].body)));
    return /^(entity|template|application)$/.test(itemType) && !/(Policy|Enricher|Sensor|Effector)$/.test(type);
  });
  const texts = new Map(deployable.map((item) => [item, JSON.stringify(toValue(item.body))]));
  const isUsed = (item: Item): boolean =>
    [...texts].some(
      ([other, text]) => other !== item && [`ype":"${item.id}"`, `ype":"${item.id}:`].some((use) => text.includes(use)),
    );
  const tops = deployable.filter((item) => !isUsed(item));
  const templates = tops.filter(({ itemType }) => itemType === 'template' || itemType === 'application');
  const choices = [templates, tops, deployable].find(({ length }) => length > 0) ?? [];
  const item =
    choices.at(-1) ??
    problems.stop(document, 'there is nothing to deploy: no entity or template of this catalog is on disk');
  if (choices.length > 1) {
    const advice = 'for another, name it as a "type" in a blueprint, and give this file with --catalog';
    problems.warn(item.body, `of the items ${choices.map(({ id }) => id).join(', ')}, the last is taken; ${advice}`);
  }
  return item;
}

function warnOfUnusedConfig({ root, asked, problems }: Translation): void {
  for (const { kind, config } of subtree(root)) {
    for (const [key, [setting]] of config) {
      if (!setting || asked.has(key)) continue;
      const near = declaredKey(kind, key) ? undefined : nearest(key, spellingsOf(kind));
      if (Object.hasOwn(IGNORED, key)) problems.warn(setting.node, `${quote(key)} is ignored: ${IGNORED[key]}`);
      else if (near && Math.abs(near.length - key.length) < 3)
        problems.warn(setting.node, `nothing reads ${quote(key)}; did you mean ${quote(near)}?`);
    }
  }
}

/**
 * Exports every sensor that another application reads. Exporting a sensor may read another, so this repeats until none
 * is left.
 */
function exportImports(all: Translated[]): void {
  for (let done = false; !done; ) {
    const imports = all.flatMap(({ software }) => software.view.imports.splice(0));
    for (const { provider, entity, sensor } of imports)
      all.find(({ software }) => software.application === provider)?.effectors.export(entity, sensor);
    done = imports.length === 0;
  }
}

function relationsOf({ software: { view, application } }: Translated): Tree[] {
  return view.needs.map(({ name, provider, place }) => {
    const [port] = view.translation.ports.get(provider.entity) ?? [];
    return at(place, [`${application.name}:${name}`, port ? `${provider.name}:${port.name}` : provider.name]);
  });
}

function translate(
  spec: Node,
  name: string | undefined,
  catalog: Catalog,
  given: MergeContext,
  problems: Problems,
): Required<Merged> {
  const root = new EntityReader(catalog, problems).read(spec);
  const inputs = new Inputs(given.readInput);
  const translation: Translation = { root, catalog, problems, inputs, evaluate, ports: new Map(), asked: new Set() };
  const view = new View(translation);
  const location = translateLocation(view, given.forcedLocation !== undefined);
  // Translation stops at a refused entity, since each reference to it would be one more error.
  if (subtree(root).some(({ isRefused }) => isRefused)) problems.throwIfAny();

  const layout = new Layout(root, (entity) => attempt(problems, () => childMode(view, entity)) !== 'none', problems);
  if (layout.applications.length === 0) {
    problems.throwIfAny();
    const types = Object.entries(ENTITY_TYPES).filter(
      ([type, kind]) => /^[A-Z]/.test(type) && !/group|cluster/.test(kind),
    );
    problems.stop(spec, `there is nothing to deploy; add one of ${types.map(([type]) => type).join(', ')}`);
  }
  translation.layout = layout;
  const locationType = given.forcedLocation ?? location.type ?? given.defaultLocation;
  translation.ports = planPorts(view, layout, given.sharesOneHost(locationType));
  const all = layout.applications.map((application) => translateApplication(translation, application, location));
  exportImports(all);
  for (const entity of subtree(root)) {
    checkPolicies(entity, view);
    checkTargets(view, entity);
  }
  warnOfUnusedConfig(translation);
  problems.throwIfAny();

  const used = [...new Set([view, ...all.map(({ software }) => software.view)].flatMap((each) => [...each.inputs]))];
  const tree = {
    name,
    description: textOf(get(spec, 'description'))?.trim(),
    location: location.tree,
    inputs: Object.fromEntries(used.map((input) => [input.name, at(input.place, input.declaration)])),
    applications: Object.fromEntries(all.map((each) => [each.software.application.name, each.tree()])),
    relations: all.flatMap(relationsOf),
  };
  const builtIn: Merged['builtIn'] = [];
  for (const { name: input, builtIn: place } of used) if (place) builtIn.push({ input, place });
  return { root: nodeOf(spec, tree), builtIn };
}

export function openBrooklyn(document: Node, catalogs: string[], files: Files, problems: Problems): Brooklyn {
  const catalog = new Catalog(files, problems);
  for (const path of catalogs) catalog.load(path);
  const givenItems = catalog.items.length;
  catalog.add(document);
  problems.throwIfAny();
  const isCatalog = get(document, 'brooklyn.catalog') && !get(document, 'services');
  const own = catalog.items.slice(givenItems);
  const item = isCatalog ? mainItem(catalog, own, document, problems) : undefined;
  const type = item && [item.id, item.version ?? []].flat().join(':');
  const spec = item ? nodeOf(item.body, { services: [{ type }] }) : document;
  const name = titleName(textOf(get(spec, 'name')) ?? (item ?? own[0])?.id.split('.').at(-1) ?? '');
  return { name, translate: (given) => translate(spec, name, catalog, given, problems) };
}
