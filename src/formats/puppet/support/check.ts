// Reads code without evaluating it, so that every branch and node block counts, and one refusal hides no other.
import { basename, dirname, join, relative } from 'node:path';
import { kindOf, schemaOf } from '../../../model/catalog/resource-types.ts';
import type { Problem } from '../../../model/errors.ts';
import { checkMetaparameter, METAPARAMETERS } from '../catalog/declared.ts';
import { locateSource } from '../catalog/prepare.ts';
import { type CompileOptions, Compiler } from '../compiler.ts';
import { refuse } from '../errors.ts';
import { checkApplicable, isBuiltIn, refuseExported } from '../evaluate/declare.ts';
import { expandGlob, readConfig } from '../hiera/config.ts';
import { kindOfPath, readSource } from '../modules/files.ts';
import type { Attribute, Definition, Expression, Node, Routine } from '../syntax/ast.ts';
import { parseManifest, parseTemplate } from '../syntax/parser.ts';
import { inlineSource, type Place, type Source } from '../syntax/source.ts';
import { normalizeName } from '../types/type.ts';
import { Findings } from './findings.ts';
import { checkErb } from './ruby.ts';
import { walk } from './walk.ts';

/** Stands for the part of a name that is computed. */
const ANYTHING = '\0';
const INCLUDERS = ['include', 'contain', 'require', 'hiera_include'];
const DECLARERS = ['create_resources', 'ensure_resource', 'ensure_resources'];

/** The strings that an expression may give, as far as can be told. */
function textsOf(node: Expression | undefined, module: string): string[] {
  const last = (body: Expression[]): string[] => textsOf(body.at(-1), module);
  switch (node?.kind) {
    case 'literal':
      return typeof node.value === 'string' || typeof node.value === 'boolean' ? [String(node.value)] : [];
    case 'word':
    case 'type':
      return [node.name];
    case 'variable':
      return [node.name === 'module_name' ? module : ANYTHING];
    case 'text':
      return [
        node.parts
          .map((part) => {
            if (typeof part === 'string') return part;
            return part.kind === 'variable' ? textsOf(part, module) : ANYTHING;
          })
          .join(''),
      ];
    case 'array':
      return node.items.flatMap((item) => textsOf(item, module));
    case 'case':
      return node.options.flatMap(({ body }) => last(body));
    case 'access':
      return node.target.kind === 'type' && node.target.name === 'Class' ? last(node.keys) : [ANYTHING];
    default:
      return [ANYTHING];
  }
}

const isKnown = (text: string): boolean => !text.includes(ANYTHING);

class Checker {
  readonly #findings = new Findings();
  readonly #compiler: Compiler;
  readonly #seen = new Set<unknown>();
  readonly #queue: [routine: Pick<Routine, 'body'>, module: string][] = [];
  /** The variables that are assigned anywhere. A variable that is read can be a fact only if it is not among them. */
  readonly #assigned = new Set<string>();
  readonly #read: [name: string, at: Place][] = [];

  constructor(options: CompileOptions) {
    const { hieraConfig } = options;
    if (hieraConfig !== undefined) this.#findings.attempt(undefined, () => readConfig(hieraConfig));
    this.#compiler = new Compiler({ ...options, hieraConfig: undefined });
  }

  check(manifests: (() => Source)[]): Problem[] {
    for (const read of manifests) {
      const program = this.#findings.attempt(undefined, () => {
        const source = read();
        this.#compiler.loader.add(source);
        return parseManifest(source);
      });
      if (program) this.#queue.push([{ body: program.body }, '']);
      for (const definition of program?.definitions ?? [])
        this.#follow(
          definition.kind === 'node' ? definition : this.#find(definition.kind, definition.name, definition.at),
        );
    }
    for (const [routine, module] of this.#queue) this.#routine(routine, module);
    for (const [name, at] of this.#read) {
      if (name.includes('::') || !this.#assigned.has(name))
        this.#findings.probe(at, () => this.#compiler.top.find(name));
    }
    return this.#findings.sorted;
  }

  #isNew(thing: unknown): boolean {
    return this.#seen.size < this.#seen.add(thing).size;
  }

  #find(kind: 'class' | 'define' | 'function' | 'alias', name: string, at: Place): Definition | undefined {
    return this.#findings.attempt(at, () => this.#compiler.loader.find(kind, normalizeName(name)));
  }

  #follow(definition: Definition | undefined): void {
    if (!definition || !this.#isNew(definition)) return;
    const { module = '', parent, at } = definition;
    this.#queue.push([definition, module]);
    if (parent) this.#follow(this.#find('class', parent, at));
    const directory = this.#compiler.modules.directoryOf(module);
    const config = directory && join(directory, 'hiera.yaml');
    if (config && this.#isNew(config) && kindOfPath(config)) this.#findings.attempt(at, () => readConfig(config));
  }

  #routine(routine: Partial<Routine>, module: string): void {
    for (const { name } of routine.parameters ?? []) this.#assigned.add(name);
    walk<Expression>([routine.parameters, routine.returns, routine.body], (node) => this.#node(node, module));
  }

  #node(node: Expression, module: string): void {
    const { at } = node;
    if (node.kind === 'variable') this.#read.push([node.name, at]);
    else if (node.kind === 'assign') walk<Node<'variable'>>(node.target, ({ name }) => this.#assigned.add(name));
    else if (node.kind === 'type') {
      this.#follow(this.#find('alias', node.name, at));
      this.#findings.probe(at, () => this.#compiler.findType(node.name));
    } else if (node.kind === 'access' && node.target.kind === 'variable' && /^(::)?facts$/.test(node.target.name)) {
      for (const name of textsOf(node.keys[0], module).filter(isKnown)) this.#read.push([`::${name}`, at]);
    } else if (node.kind === 'call' && typeof node.callee === 'string') {
      for (const { name } of node.lambda?.parameters ?? []) this.#assigned.add(name);
      this.#call(
        node.callee,
        node.args.map((argument) => textsOf(argument, module)),
        at,
        module,
      );
    } else if (node.kind === 'resource') {
      if (node.form === 'exported') this.#findings.probe(at, refuseExported);
      for (const type of textsOf(node.type, module).filter(isKnown).map(normalizeName)) {
        if (type !== 'class') this.#type(type, at);
        for (const { title, attributes } of node.bodies) {
          if (type === 'class') this.#classes(textsOf(title, module), at);
          this.#attributes(type, attributes, module);
        }
      }
    } else if (node.kind === 'amend' || node.kind === 'collect') {
      const target = node.kind === 'amend' ? node.target : node.type;
      const type = target.kind === 'access' ? target.target : target;
      if (type.kind === 'type') this.#attributes(normalizeName(type.name), node.attributes, module);
      if (node.kind === 'collect' && node.exported)
        this.#findings.probe(at, () =>
          refuse('collecting exported resources', 'that needs PuppetDB, so this collects none'),
        );
    }
  }

  #type(type: string, at: Place): void {
    this.#follow(this.#find('define', type, at));
    this.#findings.probe(at, () => checkApplicable(type, this.#compiler));
  }

  #attributes(type: string, attributes: Attribute[], module: string): void {
    for (const { name, value, at } of attributes) {
      if (value.kind === 'literal' && value.value === null) continue;
      this.#findings.probe(at, () => {
        const schema = isBuiltIn(type) && !this.#find('define', type, at) ? schemaOf(type) : undefined;
        if (schema) checkMetaparameter(name);
        if (!schema || name === '*' || name === 'name' || METAPARAMETERS.has(name)) return;
        const kind = kindOf(schema, name) ?? refuse(`the attribute "${name}" of ${type}`, 'remove it');
        for (const text of textsOf(value, module).filter(isKnown)) {
          if (kind === 'source') locateSource(text, this.#compiler);
          if (typeof kind !== 'string' && !kind.includes(text))
            refuse(`${name} => ${text} for ${type}`, `it takes ${kind.join(', ')}`);
        }
      });
    }
  }

  /** The files that a name such as `apache/mod/${x}.erb` may mean, each with its module. */
  #filesLike(name: string, within: string): [path: string, module: string][] {
    const [start = ''] = name.split(ANYTHING);
    return this.#compiler.modules
      .inEach(within)
      .map((directory) => [directory, basename(dirname(directory))] as const)
      .filter(([, module]) => start.startsWith(`${module}/`) || module.startsWith(start))
      .flatMap(([directory, module]) =>
        expandGlob(join(directory, '**/*'))
          .filter((path) => join(module, relative(directory, path)).startsWith(start))
          .map((path): [string, string] => [path, module]),
      );
  }

  /** Follows these classes. A computed name stands for every class whose name starts the same way. */
  #classes(names: string[], at: Place): void {
    for (const name of names.map(normalizeName)) {
      if (isKnown(name)) this.#follow(this.#find('class', name, at));
      else if (this.#isNew(`class ${name}`)) {
        for (const [path, module] of this.#filesLike(name.replaceAll('::', '/'), 'manifests')) {
          const rest = /\/manifests\/(.*)\.pp$/.exec(path)?.[1]?.replaceAll('/', '::');
          if (rest) this.#follow(this.#find('class', rest === 'init' ? module : `${module}::${rest}`, at));
        }
      }
    }
  }

  #call(written: string, args: string[][], at: Place, module: string): void {
    const name = normalizeName(written).replace(/^stdlib::(?=ensure_)/, '');
    const [first = []] = args;
    this.#find('function', name, at);
    const found = this.#findings.probe(at, () => this.#compiler.findFunction(name));
    if (found && 'body' in found) this.#follow(found);
    if (INCLUDERS.includes(name)) this.#classes(name === 'hiera_include' ? [ANYTHING] : args.flat(), at);
    else if (name === 'fact')
      this.#read.push(...first.filter(isKnown).map((key): [string, Place] => [`::${key.split('.')[0]}`, at]));
    else if (DECLARERS.includes(name)) {
      for (const type of first.filter(isKnown).map(normalizeName)) {
        if (type.startsWith('@@')) this.#findings.probe(at, refuseExported);
        if (type === 'class') this.#classes([ANYTHING], at);
        else this.#type(type.replace(/^@+/, ''), at);
      }
    } else if (/^(inline_)?(template|epp)$/.test(name)) {
      const isErb = name.endsWith('template');
      for (const text of isErb ? args.flat() : first) {
        if (!name.startsWith('inline_')) this.#templates(text, isErb, at, module);
        else if (isKnown(text)) this.#template(inlineSource(name, at, text), isErb, module);
      }
    }
  }

  /** Checks the templates that a name may mean. A wholly computed name stands for every template of the same module. */
  #templates(name: string, isErb: boolean, at: Place, module: string): void {
    const paths = isKnown(name)
      ? [name, `${name}.epp`].flatMap((each) => this.#compiler.modules.findFile(each, 'templates') ?? [])
      : this.#filesLike(name.startsWith(ANYTHING) && module ? `${module}/` : name, 'templates')
          .map(([path]) => path)
          .filter((path) => path.endsWith(isErb ? '.erb' : '.epp'));
    for (const path of paths.filter((each) => this.#isNew(each))) {
      const source = this.#findings.attempt(at, () => readSource(path));
      if (source) this.#template(source, isErb, module);
    }
  }

  #template(source: Source, isErb: boolean, module: string): void {
    if (!isErb) {
      const template = this.#findings.attempt(undefined, () => parseTemplate(source));
      if (template) this.#queue.push([template, module]);
      return;
    }
    checkErb(source, this.#findings, {
      call: (name, args, at) =>
        this.#call(
          name,
          args.map((text) => [text ?? ANYTHING]),
          at,
          module,
        ),
      read: (name, at) => this.#read.push([name, at]),
    });
  }
}

/** What billet cannot run, in these manifests and in all that they name, on any host. */
export function findUnsupported(manifests: (() => Source)[], options: CompileOptions): Problem[] {
  return new Checker(options).check(manifests);
}
