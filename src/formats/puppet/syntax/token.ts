import type { Place } from './source.ts';

export interface Token extends Place {
  /** A keyword, punctuation, or one of: name, Type, variable, number, string, text, regexp, render, end. */
  kind: string;
  text: string;
  /** The pieces of a `text`: what is literal, and the tokens of each expression. */
  parts: Part[] | undefined;
}

export type Part = string | Token[];

const KEYWORD_LIST =
  'and case class default define else elsif false function if in inherits node or true type undef unless';

export const KEYWORDS: ReadonlySet<string> = new Set(KEYWORD_LIST.split(' '));
