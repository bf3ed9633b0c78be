import type { Val } from '../../values/value.ts';

/** A name, or names in parentheses that take an array apart. */
export type Binding = string | Binding[];

export interface Block {
  parameters: Binding[];
  body: Ruby;
}

interface Shapes {
  literal: { value: Val };
  /** A string; or, with `flags`, a regular expression. */
  string: { parts: Ruby[]; flags?: string };
  array: { items: Ruby[] };
  hash: { entries: [Ruby, Ruby][] };
  splat: { value: Ruby };
  /** `name`, `@name` or `$1`. */
  variable: { name: string };
  constant: { name: string };
  assign: { targets: Ruby[]; value: Ruby };
  logic: { operator: '&&' | '||'; left: Ruby; right: Ruby };
  defined: { value: Ruby };
  sequence: { statements: Ruby[] };
  if: { test: Ruby; whenTrue: Ruby; whenFalse: Ruby };
  while: { test: Ruby; body: Ruby };
  case: { subject: Ruby | undefined; options: { patterns: Ruby[]; body: Ruby }[]; otherwise: Ruby };
  /** A method call. Operators and `[]` are calls too. A `safe` call is written `&.`. */
  call: { receiver: Ruby | undefined; name: string; args: Ruby[]; block?: Block | undefined; safe?: boolean };
  def: { name: string; parameters: { name: string; fallback: Ruby | undefined }[]; body: Ruby };
  /** A rescue with no classes catches any exception. */
  begin: {
    body: Ruby;
    rescues: { classes: Ruby[]; name: string | undefined; body: Ruby }[];
    otherwise: Ruby | undefined;
    always: Ruby | undefined;
  };
  jump: { jump: 'break' | 'next' | 'return'; value: Ruby };
  output: { value: Ruby };
}

export type Node<Kind extends keyof Shapes> = { kind: Kind; offset: number } & Shapes[Kind];
export type Ruby = { [Kind in keyof Shapes]: Node<Kind> }[keyof Shapes];
