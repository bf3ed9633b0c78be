// Checks templates against the names that they may use, and fills in the static ones, whose values are known while the
// file is read.
import type * as z from 'zod/mini';
import type { Template, Templated } from '../../../model/blueprint/blueprint.ts';
import type { StoredSource } from '../../../model/blueprint/source.ts';
import type { Command } from '../../../model/blueprint/workload.ts';
import { own, type Value } from '../../../model/value.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { nearest, unknown } from '../../problems/suggest.ts';
import { faultOf, hasTemplate, render, type Variable, variablesIn } from '../../template/template.ts';
import { check } from '../../yaml/check.ts';
import {
  type Entry,
  entriesOf,
  get,
  isNull,
  mappingOf,
  type Node,
  type Place,
  type Scalar,
  scalarOf,
  textOf,
  toNode,
} from '../../yaml/node.ts';
import { exposure } from './exposure.ts';

/** What a value depends on, besides the file. */
interface Uses {
  /** A plain input that this deploy gives. */
  given?: string;
  /** A plain input that an earlier deploy gave. */
  remembered?: string;
  /** A secret input. */
  secret?: string;
  /** A name whose value only the controller knows. */
  late?: string;
  /** The exports of related units, by name. */
  exports?: string[];
}

/** An input or an option. It has no value if it is secret, late, missing or faulty. */
export interface Binding extends Uses {
  value?: Value;
}

const UNIT_FIELDS = ['name', 'slot', 'address', 'dir'];
const FIELDS: Record<string, string[]> = { unit: UNIT_FIELDS, machine: ['id', 'facts'], deployment: ['name'] };
const PEER_FIELDS = ['name', 'slot', 'address', 'ports', 'ready'];
const MEMBER_FIELDS: Record<string, string[]> = {
  needs: [...PEER_FIELDS, 'port', 'exports'],
  peers: PEER_FIELDS,
};
const ROOTS = ['inputs', 'options', 'ports', 'needs', 'peers', ...Object.keys(FIELDS)];
const RAW_ADVICE = 'for braces that are only text, put {% raw %} and {% endraw %} around them';
const LOOKS_LIKE_TEMPLATE = new RegExp(`\\{\\{-?\\s*(${ROOTS.join('|')})\\b`);

/** The place of a part of a scalar. Quoting and indentation shift the offset, so the part is searched for. */
function within(node: Scalar, offset: number): Place {
  const snippet = /^[^\s"'\\]{0,30}/.exec(node.text.slice(offset))?.[0] ?? '';
  const found = node.origin.text.indexOf(snippet, node.offset + offset);
  return found < 0 ? node : { origin: node.origin, offset: found };
}

function valuesOf(bindings: Map<string, Binding> | undefined): Record<string, Value | undefined> {
  return Object.fromEntries([...(bindings ?? [])].map(([name, { value }]) => [name, value]));
}

/** The names that one application's templates can use. With no application, the names for templates outside any. */
export class Scope {
  readonly problems: Problems;
  /** Set once the options have been read, so that options cannot use each other. */
  options: Map<string, Binding> | undefined;
  /** The program and flags that run a command written as text, in place of `sh`. */
  shell: string[] | undefined;
  /** The application's name, and the sources that the deployment's last deploy stored. */
  stored: { application?: string; sources: StoredSource[] } = { sources: [] };
  /** The inputs that the controller will need, for the templates that are left. */
  readonly lateInputs = new Set<string>();
  /** The inputs that any template reads. */
  readonly usedInputs = new Set<string>();
  /** The exports that appear in a command line, which is safe only if they are not secret. */
  readonly exposedExports: { name: string; place: Place }[] = [];
  readonly #inputs: Map<string, Binding>;
  readonly #application: Node | undefined;
  readonly #bindings = new Map<Scalar, Binding>();

  constructor(inputs: Map<string, Binding>, application: Node | undefined, problems: Problems) {
    this.#inputs = inputs;
    this.#application = application;
    this.problems = problems;
  }

  /** The names of the application's ports or needs. */
  declared(section: 'ports' | 'needs'): string[] {
    const entries = entriesOf(get(this.#application, section));
    return entries.filter(({ value }) => section === 'needs' || !isNull(value)).map(({ name }) => name);
  }

  uses(node: Node | undefined): Uses {
    if (!node) return {};
    if (node.kind === 'scalar') return hasTemplate(node.text) ? this.#bind(node) : {};
    const parts = node.kind === 'list' ? node.items : entriesOf(node).map(({ value }) => value);
    return combine(parts.map((part) => this.uses(part)));
  }

  /** Reads free text. A template is filled in if it can be, and otherwise left for the controller. */
  text(node: Node | undefined): string | Template | undefined {
    if (node?.kind !== 'scalar' || node.value === null) return undefined;
    if (!hasTemplate(node.text)) return node.text;
    const template = { $template: node.text };
    const filled = this.#fill(node, template);
    return filled === undefined ? template : String(filled);
  }

  /** Like `text`, for a value of any type. */
  value(node: Node): Value {
    if (node.kind === 'list') return node.items.map((item) => this.value(item));
    if (node.kind === 'mapping') {
      return Object.fromEntries(entriesOf(node).map(({ name, value }) => [name, this.value(value)]));
    }
    if (!hasTemplate(node.text)) return node.value;
    const template = { $template: node.text, typed: true } as const;
    const filled = this.#fill(node, template);
    return filled === undefined ? template : filled;
  }

  /** The node with its templates filled in, or undefined if that cannot be done while reading. */
  known(node: Node): Node | undefined {
    if (node.kind === 'list') {
      const items = node.items.map((item) => this.known(item));
      return items.every((item) => item !== undefined) ? { ...node, items } : undefined;
    }
    if (node.kind === 'mapping') {
      const entries = entriesOf(node).map((entry) => ({ ...entry, value: this.known(entry.value) }));
      return entries.every((entry): entry is Entry => entry.value !== undefined) ? mappingOf(node, entries) : undefined;
    }
    if (!hasTemplate(node.text)) return node;
    const filled = this.#fill(node, { $template: node.text, typed: true });
    return filled === undefined ? undefined : toNode(filled, node);
  }

  /** Like `known`, for a value that must be static. Reports an error if it uses a secret or a late value. */
  resolveStatic(node: Node | undefined, name: string): Node | undefined {
    if (!node || this.problems.has(node)) return undefined;
    const { secret, late } = this.uses(node);
    if (secret)
      return this.problems.add(node, `"${name}" is shown in plans, so it cannot use the secret ${quote(secret)}`);
    if (!late) return this.known(node);
    const allowed = this.#application ? 'inputs and options' : 'inputs';
    return this.problems.add(
      node,
      `"${name}" is needed before anything runs, so it can use only ${allowed}, not ${late}`,
    );
  }

  /** The static value under `key`, checked against `schema`. */
  setting<T>(parent: Node | undefined, key: string, schema: z.ZodMiniType<T>): T | undefined {
    return this.staticValue(get(parent, key), key, schema);
  }

  staticValue<T>(node: Node | undefined, name: string, schema: z.ZodMiniType<T>): T | undefined {
    const filled = this.resolveStatic(node, name);
    if (!filled || isNull(filled)) return undefined;
    const written = filled.kind === 'scalar' ? scalarOf(filled, filled.text) : filled;
    return check(schema, written, quote(name), this.problems);
  }

  command(node: Node | undefined, { plainShell = false } = {}): Templated<Command> | undefined {
    if (!node || node.kind === 'mapping') return undefined;
    if (node.kind === 'list' ? node.items.length === 0 : !textOf(node)?.trim()) {
      this.problems.add(node, 'the command is empty');
    }
    if (node.kind === 'scalar') {
      const at = node.text.search(LOOKS_LIKE_TEMPLATE);
      const advice = 'pass the value in "env", or write the command as a list';
      if (at >= 0) this.problems.warn(within(node, at), `a command written as text is never a template; ${advice}`);
      return this.shell && !plainShell ? [...this.shell, '-c', node.text] : node.text;
    }
    return node.items.map((item) => {
      const { secret, exports = [] } = this.uses(item);
      if (secret) this.problems.add(item, exposure(`the secret ${quote(secret)}`));
      this.exposedExports.push(...exports.map((name) => ({ name, place: item })));
      return this.text(item) ?? '';
    });
  }

  #fill(node: Scalar, template: Template): Value | undefined {
    if (this.#bind(node).value === undefined) return undefined;
    try {
      return render(template, { inputs: valuesOf(this.#inputs), options: valuesOf(this.options) });
    } catch (error) {
      const { cause, offset } = faultOf(error);
      return this.problems.add(within(node, offset), `cannot fill in the template: ${cause}`);
    }
  }

  /** What a template depends on. The binding has a `value` when all of that is known. */
  #bind(node: Scalar): Binding {
    let binding = this.#bindings.get(node);
    if (binding) return binding;
    const variables = this.#variables(node);
    const parts = variables?.flatMap((variable) => this.#resolve(variable, node)) ?? [{}];
    const exports = Array.from(node.text.matchAll(/\bexports(?:\.|\[["'])([\w-]+)/g), ([, name]) => name ?? '');
    const isKnown = parts.every(({ value }) => value !== undefined);
    binding = isKnown ? { ...combine(parts), value: true } : combine([...parts, { exports }]);
    this.#noteInputs(variables ?? [], { isLate: !isKnown });
    this.#bindings.set(node, binding);
    return binding;
  }

  #noteInputs(variables: Variable[], { isLate }: { isLate: boolean }): void {
    for (const { path } of variables) {
      const [root, input] = path;
      if (root !== 'inputs') continue;
      // A template that reads `inputs` as a whole may use any of them.
      const names = input ? [input] : this.#inputs.keys();
      for (const name of names) {
        this.usedInputs.add(name);
        if (isLate) this.lateInputs.add(name);
      }
    }
  }

  #variables(node: Scalar): Variable[] | undefined {
    try {
      return variablesIn(node.text);
    } catch (error) {
      const { cause, offset } = faultOf(error);
      return this.problems.add(within(node, offset), `cannot read the template: ${cause}; ${RAW_ADVICE}`);
    }
  }

  #resolve({ path, offset }: Variable, node: Scalar): Binding[] {
    const [root = '', name] = path;
    const refuse = (message: string): Binding[] => [this.problems.add(within(node, offset), message) ?? {}];
    if (!ROOTS.includes(root)) {
      return refuse(unknown('name', root, ROOTS) + (nearest(root, ROOTS) ? '' : `; ${RAW_ADVICE}`));
    }
    if (root === 'inputs' || root === 'options') {
      const bindings = root === 'inputs' ? this.#inputs : this.options;
      if (!bindings) return refuse('options cannot be used here; use an input');
      if (name === undefined) return [...bindings.values()];
      const binding = bindings.get(name);
      return binding ? [binding] : refuse(unknown(root.slice(0, -1), name, [...bindings.keys()]));
    }
    const isDeclared = root === 'ports' || root === 'needs';
    const names = isDeclared ? this.declared(root) : own(FIELDS, root);
    // Brackets ask for a port or need that may not be there, as a recipe does for an optional port.
    const isOptional = isDeclared && node.text.startsWith(`${root}[`, offset);
    if (name !== undefined && names && !names.includes(name) && !isOptional) {
      return refuse(unknown(isDeclared ? root.slice(0, -1) : `${root} field`, name, names));
    }
    const [index, field] = path.slice(root === 'needs' ? 2 : 1);
    const fields = own(MEMBER_FIELDS, root);
    if (fields && index !== undefined && !/^(-?\d+|first|last|size|length)$/.test(index)) {
      const list = root === 'needs' ? `needs.${name}` : root;
      return refuse(`${list} is a list of units; loop over it, or write ${list}.first.${index}`);
    }
    if (fields && field !== undefined && !fields.includes(field)) return refuse(unknown('unit field', field, fields));
    return [{ late: path.slice(0, 2).join('.') }];
  }
}

function combine(parts: Uses[]): Uses {
  return {
    given: parts.find(({ given }) => given)?.given,
    remembered: parts.find(({ remembered }) => remembered)?.remembered,
    secret: parts.find(({ secret }) => secret)?.secret,
    late: parts.find(({ late }) => late)?.late,
    exports: parts.flatMap(({ exports = [] }) => exports),
  };
}
