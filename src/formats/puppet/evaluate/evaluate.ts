import { fail, locate } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import type { Expression, Node, Option } from '../syntax/ast.ts';
import { isDefault } from '../syntax/checks.ts';
import { Reference } from '../types/type.ts';
import { display } from '../values/display.ts';
import { describeKind, Hash, isTruthy, Sensitive, Sequence, unwrapped, type Val } from '../values/value.ts';
import { access } from './access.ts';
import { callFunction, closure } from './call.ts';
import { evaluateChain, evaluateCollector } from './collect.ts';
import { evaluateAmendment, evaluateResource } from './declare.ts';
import { matchesOption, negate, operate } from './operators.ts';
import type { Output, Scope } from './scope.ts';

export function evaluate(node: Expression, scope: Scope): Val {
  try {
    scope.compiler.budget.step(node.at);
    switch (node.kind) {
      case 'literal':
        return node.value;
      case 'word':
        return node.name;
      case 'type':
        return scope.compiler.findType(node.name);
      case 'variable':
        return readVariable(node, scope);
      case 'text':
        return interpolate(node.parts, scope);
      case 'array':
        return unfold(node.items, scope);
      case 'hash':
        return new Hash(node.entries.map(([key, value]) => [evaluate(key, scope), evaluate(value, scope)]));
      case 'not':
        return !isTruthy(evaluate(node.operand, scope));
      case 'negate':
        return negate(evaluate(node.operand, scope));
      case 'splat':
        return spread(evaluate(node.operand, scope));
      case 'binary':
        return binary(node, scope);
      case 'assign':
        return assign(node.target, evaluate(node.value, scope), scope);
      case 'access':
        return access(evaluate(node.target, scope), unfold(node.keys, scope), scope);
      case 'call':
        return call(node, scope);
      case 'if':
      case 'case': {
        // What a condition captures lasts only as long as its branch.
        const { captures } = scope;
        const value = scope.run(node.kind === 'case' ? choose(node, scope) : branchOf(node, scope));
        scope.captures = captures;
        return value;
      }
      case 'resource':
        return evaluateResource(node, scope);
      case 'amend':
        return evaluateAmendment(node, scope);
      case 'collect':
        return evaluateCollector(node, scope);
      case 'chain':
        return evaluateChain(node, scope);
      case 'render':
        return render(evaluate(node.value, scope), scope.output as Output);
    }
  } catch (error) {
    throw locate(error, node.at);
  }
}

function readVariable({ name, at }: Node<'variable'>, scope: Scope): Val {
  const value = scope.find(name);
  if (value === undefined) scope.compiler.warnOnce(`unknown variable $${name}, taken as undef`, at);
  return value ?? null;
}

function interpolate(parts: Node<'text'>['parts'], scope: Scope): string {
  let text = '';
  for (const part of parts) text += typeof part === 'string' ? part : display(evaluate(part, scope));
  checkLimit('characters', text.length);
  return text;
}

function render(value: Val, output: Output): null {
  output.text += display(unwrapped(value));
  output.sensitive ||= value instanceof Sensitive;
  checkLimit('characters', output.text.length);
  return null;
}

function spread(value: Val): Val[] {
  if (value instanceof Hash) return value.entries();
  if (value instanceof Sequence) return value.items;
  if (value === null) return [];
  return Array.isArray(value) ? value : [value];
}

/** Evaluates a list in which `*$array` stands for its items. */
function unfold(nodes: Expression[], scope: Scope): Val[] {
  const values: Val[] = [];
  for (const node of nodes) {
    const value = evaluate(node, scope);
    if (node.kind !== 'splat') values.push(value);
    else for (const item of value as Val[]) checkLimit('items', values.push(item));
  }
  return values;
}

function binary({ operator, left, right }: Node<'binary'>, scope: Scope): Val {
  const first = evaluate(left, scope);
  if (operator === 'and') return isTruthy(first) && isTruthy(evaluate(right, scope));
  if (operator === 'or') return isTruthy(first) || isTruthy(evaluate(right, scope));
  return operate(operator, first, evaluate(right, scope), scope);
}

function assign(target: Expression, value: Val, scope: Scope): Val {
  if (target.kind === 'variable') scope.assign(target.name, value);
  if (target.kind !== 'array') return value;
  const { items } = target;
  const byName = value instanceof Hash || (value instanceof Reference && value.type === 'class');
  const values = Array.isArray(value) ? value : [value];
  if (!byName && values.length !== items.length)
    fail(`cannot assign ${values.length} values to ${items.length} variables`);
  for (const [index, item] of items.entries()) {
    const name = item.kind === 'variable' ? item.name : '';
    let part = values[index];
    if (byName) part = value instanceof Hash ? value.get(name) : scope.find(`${value.title}::${name}`);
    assign(item, part === undefined ? fail(`cannot assign to $${name}: there is no value of that name`) : part, scope);
  }
  return value;
}

function call({ callee, args, lambda, at }: Node<'call'>, scope: Scope): Val {
  const [name, values] =
    typeof callee === 'string' ? [callee, unfold(args, scope)] : ['new', unfold([callee, ...args], scope)];
  return callFunction({ name, scope, at, block: lambda && closure(lambda, scope) }, values);
}

function branchOf({ test, whenTrue, whenFalse }: Node<'if'>, scope: Scope): Expression[] {
  return isTruthy(evaluate(test, scope)) ? whenTrue : whenFalse;
}

function choose({ subject, options, selector }: Node<'case'>, scope: Scope): Expression[] {
  const value = evaluate(subject, scope);
  const matches = (pattern: Expression): boolean =>
    !isDefault(pattern) && unfold([pattern], scope).some((option) => matchesOption(value, option, scope));
  const chosen: Option | undefined =
    options.find(({ patterns }) => patterns.some(matches)) ?? options.find(({ patterns }) => patterns.some(isDefault));
  if (!chosen && selector) {
    fail(
      `no option of this selector matches ${typeof value === 'string' ? `'${value}'` : display(value) || describeKind(value)}; add one, or a default`,
    );
  }
  return chosen?.body ?? [];
}
