import { fail, refuse } from '../errors.ts';
import type { BuiltIn, CompilerContext } from '../evaluate/scope.ts';
import type { Definition } from '../syntax/ast.ts';
import { CATALOG } from './core/catalog.ts';
import { COLLECTIONS } from './core/collections.ts';
import { DIGESTS } from './core/digests.ts';
import { FILES } from './core/files.ts';
import { ITERATION } from './core/iteration.ts';
import { LOOKUP } from './core/lookup.ts';
import { NUMBERS } from './core/numbers.ts';
import { STRINGS } from './core/strings.ts';
import { TYPES } from './core/types.ts';
import { findInStdlib } from './stdlib/stdlib.ts';
import { findSupplied, loadJavaScript } from './supplied.ts';

const REFUSED = new Map([
  ['annotate', 'keep the data in a hash'],
  ['generate', 'compiling runs no commands; use an exec resource'],
  ['import', 'nor does Puppet any more; put the code in a module, or apply a directory'],
]);

/** Every function of Puppet itself, by name. */
export const FUNCTIONS: ReadonlyMap<string, BuiltIn> = new Map(
  [CATALOG, COLLECTIONS, DIGESTS, FILES, ITERATION, LOOKUP, NUMBERS, STRINGS, TYPES].flatMap(Object.entries),
);

/**
 * Finds a function: among Puppet's own, then the manifest's and its modules', then replacements for Ruby, then
 * stdlib's.
 */
export function findFunction(name: string, compiler: CompilerContext): BuiltIn | Definition {
  return FUNCTIONS.get(name) ?? compiler.once(`function ${name}`, () => findElsewhere(name, compiler));
}

function findElsewhere(name: string, { loader, modules }: CompilerContext): BuiltIn | Definition {
  const advice = REFUSED.get(name);
  if (advice) refuse(`the function ${name}()`, advice);
  if (!/^\w+(::\w+)*$/.test(name)) fail(`unknown function ${name}()`);
  const defined = loader.find('function', name);
  if (defined) return defined;
  const source = findSupplied(name, modules);
  if (source?.file.endsWith('.js')) return loadJavaScript(name, source);
  if (source) {
    loader.add(source);
    return loader.find('function', name) ?? fail(`this file must define the function ${name}`, { source, offset: 0 });
  }
  const fromStdlib = findInStdlib(name);
  if (fromStdlib) return fromStdlib;
  const path = name.replaceAll('::', '/');
  const ruby = modules.findInAny(`lib/puppet/functions/${path}.rb`, `lib/puppet/parser/functions/${path}.rb`);
  if (!ruby) return fail(`unknown function ${name}()`);
  return refuse(
    `functions written in Ruby, such as ${name}() in ${ruby}`,
    `supply it as lib/billet/functions/${path}.pp or .js in any module, or compile with Puppet and use --catalog`,
  );
}
