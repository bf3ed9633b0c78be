// From a Brooklyn blueprint or catalog to the tree of a native blueprint.
import type { Files } from '../files/files.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { nearest } from '../problems/suggest.ts';
import { get, type Node, type Place, textOf, toValue } from '../yaml/node.ts';
import { childMode, type Translated, translateApplication } from './application/application.ts';
import { checkTargets } from './application/effectors.ts';
import { checkPolicies } from './application/policies.ts';
import { planPorts } from './application/ports.ts';
import { Catalog, type Item, typeName, typeOf } from './entities/catalog.ts';
import { EntityReader, family } from './entities/entities.ts';
import { Layout } from './entities/layout.ts';
import { className, declaredKey, ENTITY_TYPES, spellingsOf } from './entities/types.ts';
import { type InputReader, Inputs } from './inputs.ts';
import { readSite } from './location/location.ts';
import { titleName } from './names.ts';
import { at, nodeOf, type Tree } from './native-tree.ts';
import { attempt } from './refusal.ts';
import { evaluate } from './values/evaluate.ts';
import { type Translation, View } from './values/view.ts';

/** What the translation takes from the command line and from the last deploy. */
interface Circumstances {
  readInput: InputReader;
  /** The type of the location that replaces the file's, and of the one to use if the file names none. */
  forced?: string;
  fallback: string;
  /** Whether the machines of a type of location all share one host, so that their ports must differ. */
  sharesOneHost(type: string): boolean;
}

export interface Native {
  root: Node;
  /** The inputs whose present values were built into it, and where. */
  builtIn: { input: string; place: Place }[];
}

export interface Brooklyn {
  name?: string;
  translate(circumstances: Circumstances): Native;
}

/** Keys that Brooklyn acts on, and billet does not. */
const IGNORED: Record<string, string> = {
  'cluster.initial.quorumSize': 'a deploy succeeds only when every unit is ready',
  'dynamiccluster.maxConcurrentChildCommands': 'all members start together',
  'dynamiccluster.availabilityZones': "units are spread over all the location's zones",
  'skip.start.ifRunning': 'billet starts every service itself',
};

/** Of a catalog's own items, the one that the others are there for. */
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
  for (const { kind, config } of family(root)) {
    for (const [key, [setting]] of config) {
      if (!setting || asked.has(key)) continue;
      const near = declaredKey(kind, key) ? undefined : nearest(key, spellingsOf(kind));
      if (Object.hasOwn(IGNORED, key)) problems.warn(setting.node, `${quote(key)} is ignored: ${IGNORED[key]}`);
      else if (near && Math.abs(near.length - key.length) < 3)
        problems.warn(setting.node, `nothing reads ${quote(key)}; did you mean ${quote(near)}?`);
    }
  }
}

/** Exporting a sensor may read another's, so the list grows as it is worked through. */
function exportImports(all: Translated[]): void {
  for (let done = false; !done; ) {
    const imports = all.flatMap(({ software }) => software.view.imports.splice(0));
    for (const { provider, entity, sensor } of imports)
      all.find(({ software }) => software.application === provider)?.routines.export(entity, sensor);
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
  given: Circumstances,
  problems: Problems,
): Native {
  const root = new EntityReader(catalog, problems).read(spec);
  const inputs = new Inputs(given.readInput);
  const translation: Translation = { root, catalog, problems, inputs, evaluate, ports: new Map(), asked: new Set() };
  const view = new View(translation);
  const site = readSite(view, given.forced !== undefined);
  // Whatever refers to an entity that was refused would be one more error.
  if (family(root).some(({ isRefused }) => isRefused)) problems.throwIfAny();

  const layout = new Layout(root, (entity) => attempt(problems, () => childMode(view, entity)) !== 'none', problems);
  if (layout.applications.length === 0) {
    problems.throwIfAny();
    const types = Object.entries(ENTITY_TYPES).filter(
      ([type, kind]) => /^[A-Z]/.test(type) && !/group|cluster/.test(kind),
    );
    problems.stop(spec, `there is nothing to deploy; add one of ${types.map(([type]) => type).join(', ')}`);
  }
  translation.layout = layout;
  translation.ports = planPorts(view, layout, given.sharesOneHost(given.forced ?? site.type ?? given.fallback));
  const all = layout.applications.map((application) => translateApplication(translation, application, site));
  exportImports(all);
  for (const entity of family(root)) {
    checkPolicies(entity, view);
    checkTargets(view, entity);
  }
  warnOfUnusedConfig(translation);
  problems.throwIfAny();

  const used = [...new Set([view, ...all.map(({ software }) => software.view)].flatMap((each) => [...each.inputs]))];
  for (const input of used.filter((each) => inputs.isGivenInTheOpen(each))) {
    const advice = 'to make it one, give it no default and "constraints: [required]"';
    problems.warn(
      input.place,
      `${quote(input.name)} is no secret, so its value is shown and stored as it is; ${advice}`,
    );
  }
  const tree = {
    name,
    description: textOf(get(spec, 'description'))?.trim(),
    location: site.tree,
    inputs: Object.fromEntries(used.map((input) => [input.name, at(input.place, input.declaration)])),
    applications: Object.fromEntries(all.map((each) => [each.software.application.name, each.tree()])),
    relations: all.flatMap(relationsOf),
  };
  const builtIn = used.flatMap(({ name: input, builtIn: place }) => (place ? [{ input, place }] : []));
  return { root: nodeOf(spec, tree), builtIn };
}

export function openBrooklyn(document: Node, catalogs: string[], files: Files, problems: Problems): Brooklyn {
  const catalog = new Catalog(files, problems);
  for (const path of catalogs) catalog.load(path);
  const lent = catalog.items.length;
  catalog.add(document);
  problems.throwIfAny();
  const isCatalog = get(document, 'brooklyn.catalog') && !get(document, 'services');
  const own = catalog.items.slice(lent);
  const item = isCatalog ? mainItem(catalog, own, document, problems) : undefined;
  const type = item && [item.id, item.version ?? []].flat().join(':');
  const spec = item ? nodeOf(item.body, { services: [{ type }] }) : document;
  const name = titleName(textOf(get(spec, 'name')) ?? (item ?? own[0])?.id.split('.').at(-1) ?? '');
  return { name, translate: (given) => translate(spec, name, catalog, given, problems) };
}
