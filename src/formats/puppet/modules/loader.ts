import { join } from 'node:path';
import { fail } from '../errors.ts';
import type { Definition, Expression } from '../syntax/ast.ts';
import { parseManifest } from '../syntax/parser.ts';
import { describePlace, type Source } from '../syntax/source.ts';
import { Regexp } from '../values/rich/regexp.ts';
import { kindOfPath, readSource } from './files.ts';
import type { Modules } from './modules.ts';

type Kind = Exclude<Definition['kind'], 'node'>;

const DIRECTORIES: Record<Kind, string> = {
  class: 'manifests',
  define: 'manifests',
  function: 'functions',
  alias: 'types',
};

/** Knows every definition, and reads a module's files when a name first calls for them. */
export class Loader {
  readonly #modules: Modules;
  /** By directory and name, so that a class and a defined type cannot share a name. */
  readonly #definitions = new Map<string, Definition>();
  readonly #nodes = new Map<string, [host: string | Regexp, definition: Definition]>();
  readonly #tried = new Set<string>();

  constructor(modules: Modules) {
    this.#modules = modules;
  }

  /** Registers a manifest's definitions, and returns its other statements. */
  add(source: Source, module = ''): Expression[] {
    const { body, definitions } = parseManifest(source);
    for (const definition of definitions) {
      definition.module = module;
      if (definition.kind === 'node') this.#addNode(definition);
      else {
        const key = `${DIRECTORIES[definition.kind]}/${definition.name.toLowerCase()}`;
        checkFirst(definition.name, this.#definitions.get(key), definition);
        this.#definitions.set(key, definition);
      }
    }
    return body;
  }

  #addNode(definition: Definition): void {
    for (const host of definition.hosts as (string | Regexp)[]) {
      checkFirst(`the node ${host}`, this.#nodes.get(String(host))?.[1], definition);
      this.#nodes.set(String(host), [host, definition]);
    }
  }

  /** Finds a definition by its lower-case name, and loads the module files that could hold it. */
  find(kind: Kind, name: string): Definition | undefined {
    const key = `${DIRECTORIES[kind]}/${name}`;
    if (!this.#definitions.has(key) && /^[a-z]\w*(::[a-z]\w*)*$/.test(name)) {
      const [module = '', ...rest] = name.split('::');
      // A class may also be defined in the file of a class whose namespace it is in.
      const shortest = DIRECTORIES[kind] === 'manifests' ? 0 : Math.max(rest.length, 1);
      for (let length = rest.length; length >= shortest && !this.#definitions.has(key); length--) {
        this.#load(module, `${DIRECTORIES[kind]}/${rest.slice(0, length).join('/') || 'init'}.pp`);
      }
    }
    const found = this.#definitions.get(key);
    return found?.kind === kind ? found : undefined;
  }

  #load(module: string, file: string): void {
    const directory = this.#modules.directoryOf(module);
    const path = directory && join(directory, file);
    if (!path || this.#tried.has(path)) return;
    this.#tried.add(path);
    if (kindOfPath(path) !== 'file') return;
    const [stray] = this.add(readSource(path), module);
    if (stray) fail("a module's file may hold only definitions; move this into a class", stray.at);
  }

  /** Why a class or a defined type was not found. */
  explainMissing(name: string): string {
    const [module = '', ...rest] = name.split('::');
    const directory = this.#modules.directoryOf(module);
    if (directory) return `it should be defined in ${join(directory, 'manifests', `${rest.join('/') || 'init'}.pp`)}`;
    const { path } = this.#modules;
    return `the manifest does not define it, and ${path.length > 0 ? `there is no module "${module}" in ${path.join(':')}` : 'there is no module path'}`;
  }

  /** Finds the node block for this host. An exact name beats a regular expression, which beats `default`. */
  findNode(certname: () => string): { host: string | Regexp; definition: Definition } | undefined {
    const blocks = [...this.#nodes.values()];
    if (!blocks[0]) return undefined;
    const name = certname().toLowerCase();
    const [host, definition] =
      this.#nodes.get(name) ??
      blocks.find(([pattern]) => pattern instanceof Regexp && pattern.match(name)) ??
      this.#nodes.get('default') ??
      fail(`no node block matches ${name}; add one, or "node default"`, blocks[0][1].at);
    return { host, definition };
  }
}

function checkFirst(what: string, earlier: Definition | undefined, later: Definition): void {
  if (earlier) fail(`${what} is already defined at ${describePlace(earlier.at)}`, later.at);
}
