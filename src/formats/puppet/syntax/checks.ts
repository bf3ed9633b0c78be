// What the grammar lets through and the language forbids.
import { fail } from '../errors.ts';
import { DEFAULT } from '../values/value.ts';
import type { Definition, Expression, Option, Parameter } from './ast.ts';
import type { Token } from './token.ts';

export function checkVariable(token: Token): string {
  if (!/^(?:(?:::)?(?:[a-z]\w*::)*[a-z_]\w*|0|[1-9]\d*)$/.test(token.text)) {
    fail(`$${token.text} is not a valid variable: a name starts with a lower-case letter or "_"`, token);
  }
  return token.text;
}

export function checkTarget(target: Expression): Expression {
  if (target.kind === 'array') target.items.forEach(checkTarget);
  else if (target.kind === 'access')
    fail('cannot assign to part of a value: values never change; build a new one with +', target.at);
  else if (target.kind !== 'variable')
    fail('cannot assign to this: only a variable can be assigned; is a "$" missing?', target.at);
  else if (/^\d|::/.test(target.name))
    fail(`cannot assign to $${target.name}: only a variable of this scope can be assigned`, target.at);
  return target;
}

export function checkParameters(parameters: Parameter[]): Parameter[] {
  const seen = new Set<string>();
  for (const parameter of parameters) {
    const { name, at } = parameter;
    if (!/^[a-z_]\w*$/.test(name)) fail(`$${name} is not a valid name for a parameter`, at);
    if (seen.has(name)) fail(`the parameter $${name} is listed twice`, at);
    if (parameter.rest && parameter !== parameters.at(-1)) fail(`*$${name} must be the last parameter`, at);
    seen.add(name);
  }
  return parameters;
}

export function checkDefinition(definition: Definition): Definition {
  const { kind, name, at, parameters } = definition;
  if (!/^[a-z]\w*(?:::[a-z]\w*)*$/.test(name)) fail(`"${name}" is not a valid name for a ${kind}`, at);
  if (kind === 'function') return definition;
  for (const { name, rest, at } of parameters) {
    if (name === 'name' || name === 'title') fail(`$${name} is built in, and cannot be a parameter of a ${kind}`, at);
    if (rest) fail(`a ${kind} cannot have a parameter that takes the rest`, at);
  }
  return definition;
}

export function isDefault(node: Expression): boolean {
  return node.kind === 'literal' && node.value === DEFAULT;
}

export function checkOptions(options: Option[]): Option[] {
  const [, second] = options.flatMap(({ patterns }) => patterns.filter(isDefault));
  if (second) fail('there is already a default option', second.at);
  return options;
}

const VALUES = new Set(['literal', 'word', 'type', 'variable', 'text', 'array', 'hash', 'access', 'not', 'negate']);

/** Fails for a statement whose value nothing uses. That is nearly always a mistake, such as a misspelt `include`. */
export function checkEffect(statement: Expression): void {
  const idle =
    statement.kind === 'binary' ? !['=~', '!~', 'and', 'or'].includes(statement.operator) : VALUES.has(statement.kind);
  if (!idle || (statement.kind === 'array' && statement.items.some(({ kind }) => !VALUES.has(kind)))) return;
  const hint = statement.kind === 'word' ? `; to call a function, write ${statement.name}(…)` : '';
  fail(`this expression has no effect: its value is never used${hint}`, statement.at);
}
