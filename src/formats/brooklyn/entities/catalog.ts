// Catalog files: items that a blueprint names as its types, and the files that are packed with them.
import { dirname, join, resolve } from 'node:path';
import { type Files, readYaml } from '../../files/files.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { entryOf, get, itemsOf, type Node, type Place, textOf } from '../../yaml/node.ts';
import { attempt, refuse } from '../refusal.ts';

export interface Item {
  id: string;
  version?: string;
  itemType?: string;
  body: Node;
}

/** One step in the making of a type: an item's body, or last of all, what the blueprint wrote. */
export interface Layer {
  body: Node;
  item?: Item;
}

export const TYPE_KEYS = ['type', 'serviceType', 'service_type', 'policyType', 'policy_type', 'enricherType'];
const RESOURCE_DIRECTORIES = ['.', 'resources', 'src/main/resources', '..'];

export function typeOf(body: Node): Node | undefined {
  return body.kind === 'scalar' ? body : TYPE_KEYS.map((key) => get(body, key)).find(Boolean);
}

export function typeName(node: Node | undefined): string {
  return (
    textOf(node)
      ?.trim()
      .replace(/^(java|brooklyn|catalog):/, '') ?? ''
  );
}

export function isRemote(url: string): boolean {
  return /^https?:\/\//i.test(url);
}

export class Catalog {
  readonly items: Item[] = [];
  readonly files: Files;
  readonly #problems: Problems;
  readonly #directories = new Set<string>();
  readonly #named = new Map<string, Item | undefined>();
  readonly #loaded = new Set<string>();

  constructor(files: Files, problems: Problems) {
    this.files = files;
    this.#problems = problems;
  }

  load(path: string, from?: Place): void {
    const file = this.files.kindOf(path) === 'directory' ? join(path, 'catalog.bom') : path;
    if (this.#loaded.has(resolve(file))) return;
    this.#loaded.add(resolve(file));
    for (const document of this.#problems.attempt(from, () => readYaml(this.files, file, this.#problems)) ?? []) {
      if (get(document, 'brooklyn.catalog')) this.add(document);
      else this.#problems.add(document, 'this is not a Brooklyn catalog: it has no "brooklyn.catalog"');
    }
  }

  add(document: Node): void {
    this.#directories.add(dirname(document.origin.file));
    this.#loaded.add(resolve(document.origin.file));
    const section = get(document, 'brooklyn.catalog');
    // In the oldest layout, the blueprint stands beside the catalog section, and is that section's item.
    if (section) this.#read(section, {}, get(document, 'services') && document);
  }

  /** Finds an item by `id` or `id:version`. Of several versions, the last that was read is the default. */
  find(type: string, except: Item[] = []): Item | undefined {
    return this.items.findLast(
      (item) => [item.id, `${item.id}:${item.version}`].includes(type) && !except.includes(item),
    );
  }

  /** The items that `body` is built on, from the most basic, and then `body`. `hidden` items are skipped. */
  layersOf(body: Node, hidden: Item[] = []): [Layer, ...Layer[]] {
    const layers: [Layer, ...Layer[]] = [{ body }];
    for (;;) {
      const [first] = layers;
      const [only, other] = itemsOf(get(first.body, 'services'));
      const isWrapper = first.item && !/^(template|application)$/.test(first.item.itemType ?? '');
      const type = typeOf(first.body);
      const except = [...hidden, ...layers.flatMap((layer) => layer.item ?? [])];
      const item = this.find(typeName(type), except) ?? this.#fileAt(type, except);
      if (item) layers.unshift({ body: item.body, item });
      else if (isWrapper && only && !other) layers.unshift({ body: only, item: first.item });
      else return layers;
    }
  }

  /** The path of a `file:` or `classpath:` URL. A bare path is on the class path too. */
  locate(url: string, place: Place): string | undefined {
    if (/^file:/i.test(url)) return [url.replace(/^file:(\/\/)?/i, '')].find((path) => this.files.kindOf(path));
    if (/^(?!classpath:)[a-z][\w+.-]*:\/\//i.test(url))
      refuse(place, `cannot read ${quote(url)}: billet fetches nothing while it reads; save it, and write its path`);
    // A bundle's name may come before the path.
    const path = url.replace(/^classpath:\/*([\w.-]+:)*/i, '');
    if (url.startsWith('/') && this.files.kindOf(url)) return url;
    const directories = [dirname(place.origin.file), ...this.#directories];
    return RESOURCE_DIRECTORIES.flatMap((inner) => directories.map((directory) => join(directory, inner, path))).find(
      (each) => this.files.kindOf(each),
    );
  }

  require(url: string, place: Place): string {
    const where = /^file:/i.test(url) ? '' : `; put it at that path under ${resolve(dirname(place.origin.file))}`;
    return this.locate(url, place) ?? refuse(place, `cannot find the file ${JSON.stringify(url)}${where}`);
  }

  /** Loads a type that is the URL of a file, which holds an entity or a blueprint. */
  #fileAt(type: Node | undefined, except: Item[]): Item | undefined {
    const id = typeName(type);
    if (!type || !/^(classpath|file):.*\.ya?ml$/.test(id)) return undefined;
    const path = this.locate(id, type);
    if (path && !this.#named.has(id)) {
      const [body] = this.#problems.attempt(type, () => readYaml(this.files, path, this.#problems)) ?? [];
      this.#named.set(id, body && { id, body });
    }
    const item = this.#named.get(id);
    return item && !except.includes(item) ? item : undefined;
  }

  #read(node: Node, outer: Partial<Item>, beside?: Node): void {
    const problems = this.#problems;
    const url = textOf(node) ?? textOf(get(node, 'include'));
    if (url !== undefined) {
      const path = isRemote(url) ? undefined : attempt(problems, () => this.locate(url, node));
      if (path) this.load(path, node);
      else problems.warn(node, `${quote(url)} is not on disk, so it is left out; save it, and give it with --catalog`);
      return;
    }

    const libraries = entryOf(node, 'brooklyn.libraries') ?? entryOf(node, 'libraries');
    if (libraries) problems.warn(libraries.key, 'libraries are not loaded; their catalogs and files must be on disk');
    const body = get(node, 'item') ?? beside;
    const [id = outer.id ?? textOf(get(body, 'id')) ?? textOf(get(node, 'name')), pinned] =
      textOf(get(node, 'id') ?? get(node, 'symbolicName'))?.split(':') ?? [];
    const version = pinned ?? textOf(get(node, 'version')) ?? outer.version;
    const itemType = textOf(get(node, 'itemType') ?? get(node, 'item_type'))?.toLowerCase() ?? outer.itemType;
    for (const inner of itemsOf(get(node, 'items'))) this.#read(inner, { id, version, itemType });
    if (!body) return;
    if (id === undefined) problems.add(node, 'a catalog item needs an "id"');
    else this.items.push({ id, version, itemType, body });
  }
}
