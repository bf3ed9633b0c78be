import type { Val } from '../values/value.ts';
import type { Place } from './source.ts';

export type BinaryOperator =
  'or' | 'and' | '<' | '<=' | '>' | '>=' | '==' | '!=' | '<<' | '>>' | '+' | '-' | '*' | '/' | '%' | '=~' | '!~' | 'in';

export type Arrow = '->' | '~>' | '<-' | '<~';

export type Form = 'regular' | 'virtual' | 'exported';

export interface Parameter {
  at: Place;
  name: string;
  type: Expression | undefined;
  fallback: Expression | undefined;
  /** Whether the parameter is written `*$name`, and so takes the remaining arguments. */
  rest: boolean;
}

/** What a lambda, a function, a class, a defined type and an EPP template have in common. */
export interface Routine {
  at: Place;
  parameters: Parameter[];
  returns?: Expression | undefined;
  body: Expression[];
}

export interface Attribute {
  at: Place;
  /** `*` takes the attributes from a hash. */
  name: string;
  value: Expression;
  /** Written `+>`. */
  adds: boolean;
}

export interface Option {
  patterns: Expression[];
  body: Expression[];
}

interface Shapes {
  literal: { value: Val };
  word: { name: string };
  type: { name: string };
  variable: { name: string };
  text: { parts: (string | Expression)[] };
  array: { items: Expression[] };
  hash: { entries: [Expression, Expression][] };
  not: { operand: Expression };
  negate: { operand: Expression };
  splat: { operand: Expression };
  binary: { operator: BinaryOperator; left: Expression; right: Expression };
  assign: { target: Expression; value: Expression };
  access: { target: Expression; keys: Expression[] };
  call: { callee: string | Expression; args: Expression[]; lambda: Routine | undefined };
  if: { test: Expression; whenTrue: Expression[]; whenFalse: Expression[] };
  case: { subject: Expression; options: Option[]; selector: boolean };
  resource: { type: Expression; form: Form; bodies: { title: Expression; attributes: Attribute[] }[] };
  /** Defaults if the target is a type, and an override if it is a reference. */
  amend: { target: Expression; attributes: Attribute[] };
  collect: { type: Expression; query: Expression | undefined; exported: boolean; attributes: Attribute[] };
  chain: { arrow: Arrow; left: Expression; right: Expression };
  render: { value: Expression };
}

export type Node<Kind extends keyof Shapes> = { kind: Kind; at: Place } & Shapes[Kind];
export type Expression = { [Kind in keyof Shapes]: Node<Kind> }[keyof Shapes];

export interface Definition extends Routine {
  kind: 'class' | 'define' | 'function' | 'node' | 'alias';
  /** In lower case, but for a type alias. Empty for a node block. */
  name: string;
  /** The class that this class inherits. */
  parent?: string | undefined;
  /** The names and regular expressions of a node block. */
  hosts?: Val[];
  /** The module that the definition was loaded from. */
  module?: string;
}

export interface Program {
  body: Expression[];
  definitions: Definition[];
}
