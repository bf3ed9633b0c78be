import { refuse } from '../errors.ts';
import type { BuiltIn } from '../evaluate/call.ts';
import { CATALOG } from './catalog.ts';
import { COLLECTIONS } from './collections.ts';
import { type Functions, withOptionalLambda } from './define.ts';
import { FILES } from './files.ts';
import { ITERATION } from './iteration.ts';
import { LOOKUP } from './lookup.ts';
import { NUMBERS } from './numbers.ts';
import { STRINGS } from './strings.ts';
import { TYPES } from './types.ts';

const refused = (advice: string): BuiltIn =>
  withOptionalLambda('*$arguments', ({ name }) => refuse(`the function ${name}()`, advice));

const REFUSED: Functions = {
  annotate: refused('keep the data in a hash'),
  generate: refused('compiling runs no commands; use an exec resource'),
  import: refused('nor does Puppet any more; put the code in a module, or apply a folder'),
};

/** Every function that needs no module, by name. */
export const FUNCTIONS: ReadonlyMap<string, BuiltIn> = new Map(
  [CATALOG, COLLECTIONS, FILES, ITERATION, LOOKUP, NUMBERS, STRINGS, TYPES, REFUSED].flatMap(Object.entries),
);
