import { join, resolve } from 'node:path';
import { fail, locate } from '../errors.ts';
import { callFunction } from '../evaluate/call.ts';
import type { Scope } from '../evaluate/scope.ts';
import { checkLimit } from '../limits.ts';
import { kindOfPath, readSource } from '../modules/files.ts';
import type { Modules } from '../modules/modules.ts';
import { parseExpression } from '../syntax/parser.ts';
import { Source } from '../syntax/source.ts';
import { parseData } from '../values/deserialize.ts';
import { dig, digVariable, splitKey } from '../values/dig.ts';
import { display, rubyText } from '../values/display.ts';
import { Regexp } from '../values/rich/regexp.ts';
import { flatten, Hash, mapLeaves, type Val } from '../values/value.ts';
import { type Config, expandGlob, type Level, readConfig } from './config.ts';
import { mergeOf } from './merge.ts';

/** Hiera 5: the site's data, then that of the module in whose namespace a key is. */
export class Hiera {
  readonly #modules: Modules;
  readonly #site: Level[];
  readonly #configs = new Map<string, Config | undefined>();
  readonly #files = new Map<string, Hash>();
  /** The keys being looked up, which may refer to each other. */
  readonly #pending: string[] = [];

  constructor(modules: Modules, siteConfig: string | undefined) {
    this.#modules = modules;
    this.#site = siteConfig === undefined ? [] : readConfig(siteConfig).hierarchy;
  }

  /**
   * Looks up a key, and returns undefined if no level has it. Without `merge`, the data's own lookup_options decide.
   */
  lookup(key: string, scope: Scope, merge: Val = null): Val | undefined {
    const [first, ...steps] = splitKey(key);
    const root = String(first);
    if (root === 'lookup_options') return undefined;
    if (this.#pending.includes(key))
      fail(`cannot look up '${key}': it refers to itself (${[...this.#pending, key].join(' -> ')})`);
    const module = root.includes('::') ? this.#configOf(root.slice(0, root.indexOf('::'))) : undefined;
    this.#pending.push(key);
    try {
      return scope.compiler.budget.call(() => {
        const found = this.#search(root, steps, [...this.#site, ...(module?.hierarchy ?? [])], scope, merge);
        return found === undefined && module ? this.#search(root, steps, module.defaultHierarchy, scope, null) : found;
      });
    } finally {
      this.#pending.pop();
    }
  }

  #search(root: string, steps: Val[], levels: Level[], scope: Scope, merge: Val): Val | undefined {
    const files = levels.flatMap((level) =>
      this.#pathsOf(level, scope).map((path) => ({ path, data: this.#read(path, level) })),
    );
    if (!files.some(({ data }) => data.has(root))) return undefined;
    const options = this.#optionsFor(root, this.#valuesOf('lookup_options', files, scope));
    const value = dig(mergeOf(merge ?? options.get('merge') ?? null)(this.#valuesOf(root, files, scope), root), steps);
    const [type, ...args] = flatten(options.get('convert_to') ?? []);
    if (value === undefined || type === undefined) return value;
    const target = scope.evaluate(parseExpression(new Source(`convert_to of ${root}`, display(type))));
    return callFunction({ name: 'new', scope, at: undefined, block: undefined }, [target, value, ...args]);
  }

  *#valuesOf(key: string, files: { path: string; data: Hash }[], scope: Scope): Generator<Val> {
    for (const { path, data } of files) {
      const value = data.get(key);
      if (value === undefined) continue;
      try {
        yield mapLeaves(value, (leaf) => this.#interpolate(leaf, scope));
      } catch (error) {
        throw locate(error, placeOfKey(path, key));
      }
    }
  }

  #optionsFor(key: string, found: Iterable<Val>): Hash {
    const all = mergeOf('hash')(found, 'lookup_options') ?? new Hash();
    if (!(all instanceof Hash)) fail('lookup_options must be a mapping');
    const matches = ([pattern]: Val[]): unknown =>
      typeof pattern === 'string' && pattern.startsWith('^') && new Regexp(pattern).match(key);
    const options = all.get(key) ?? all.entries().find(matches)?.[1] ?? new Hash();
    return options instanceof Hash ? options : fail(`the lookup_options for '${key}' must be a mapping`);
  }

  #configOf(module: string): Config | undefined {
    if (!this.#configs.has(module)) {
      const directory = this.#modules.directoryOf(module);
      const path = directory && join(directory, 'hiera.yaml');
      this.#configs.set(module, path && kindOfPath(path) ? readConfig(path) : undefined);
    }
    return this.#configs.get(module);
  }

  #pathsOf({ root, datadir, kind, locations }: Level, scope: Scope): string[] {
    const fill = (text: string, from = scope): string => display(this.#interpolate(text, from));
    const place = (location: string, from = scope): string => resolve(root, fill(datadir), fill(location, from));
    if (kind.startsWith('glob')) return locations.flatMap((location) => expandGlob(place(location)));
    if (kind !== 'mapped_paths') return locations.map((location) => place(location));
    const [variable = '', name = '', location = ''] = locations;
    const local = scope.local();
    return flatten(digVariable(variable, (key) => scope.find(key)) ?? []).map((item) => {
      local.variables.set(name, item);
      return place(location, local);
    });
  }

  #read(path: string, { format }: Level): Hash {
    let data: Val | undefined = this.#files.get(path);
    if (!data) {
      data = (kindOfPath(path) === 'file' && parseData(readSource(path), format)) || new Hash();
      if (!(data instanceof Hash))
        fail('Hiera data must be a mapping of keys to values', { file: path, line: 1, column: 1 });
      this.#files.set(path, data);
    }
    return data;
  }

  #interpolate(value: Val, scope: Scope): Val {
    scope.compiler.budget.step();
    if (typeof value !== 'string' || !value.includes('%{')) return value;
    const lookup = (key: string): Val => {
      const found = this.lookup(key, scope);
      return found === undefined ? '' : found;
    };
    const aliased = /^%\{\s*alias\((["'])([^}]+)\1\)\s*\}$/.exec(value)?.[2];
    if (aliased) return lookup(aliased);
    const text = value.replace(/%\{([^}]*)\}/g, (_all, inside: string) => {
      const [, method = 'scope', , key = inside.trim()] = /^(\w+)\((["'])(.+)\2\)$/.exec(inside.trim()) ?? [];
      if (method === 'literal') return key;
      if (method === 'lookup' || method === 'hiera') return rubyText(lookup(key));
      if (method === 'alias') fail('alias() must be the whole of a value, with no text around it');
      if (method !== 'scope') fail(`unknown function ${method}() in Hiera data; use lookup, alias, literal or scope`);
      return /^(["']?)(::)?\1$/.test(key) ? '' : rubyText(digVariable(key, (name) => scope.find(name)) ?? null);
    });
    checkLimit('characters', text.length);
    return text;
  }
}

function placeOfKey(path: string, key: string): { source: Source; offset: number } {
  const source = readSource(path);
  return { source, offset: source.text.indexOf(`\n${key}:`) + 1 };
}
