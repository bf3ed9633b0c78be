// Finds an application's recipe, and merges the application over it.
import { join, resolve } from 'node:path';
import type * as z from 'zod/mini';
import { NAME } from '../../../model/names.ts';
import { type Files, pathFrom, readYaml } from '../../files/files.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { check } from '../../yaml/check.ts';
import { byKey, without } from '../../yaml/merge.ts';
import { entryOf, get, isNull, type Node, textOf } from '../../yaml/node.ts';
import { mergeApplications } from '../merge.ts';
import { recipeSchema } from '../schema/schema.ts';
import { checkSpecialKeys } from '../schema/special-keys.ts';

const RECIPE_FILE = 'recipe.yaml';

/**
 * An application merged over its recipe. The recipe's `options` are declarations and the application's are values, so
 * they are kept apart.
 */
export interface Expanded {
  body: Node;
  declarations?: Node;
}

function over(base: Node, node: Node): Node {
  return mergeApplications(
    base,
    without(node, ({ value }) => isNull(value)),
  );
}

export class Recipes {
  readonly #builtIn: string;
  readonly #files: Files;
  readonly #problems: Problems;
  /** Recipes by path. A recipe that cannot be read is undefined. */
  readonly #read = new Map<string, Expanded | 'reading' | undefined>();
  #schema: z.ZodMiniType | undefined;

  constructor(builtIn: string, files: Files, problems: Problems) {
    this.#builtIn = builtIn;
    this.#files = files;
    this.#problems = problems;
  }

  /** Merges an application over its recipe. Returns undefined if the recipe cannot be read. */
  expand(application: Node): Expanded | undefined {
    const reference = get(application, 'recipe');
    if (!reference) return { body: application };
    const recipe = this.#load(reference);
    return recipe && { ...recipe, body: over(recipe.body, application) };
  }

  #locate(reference: Node): string | undefined {
    const text = textOf(reference);
    if (text === undefined) return undefined;
    const isBuiltIn = NAME.test(text);
    const directory = isBuiltIn ? join(this.#builtIn, text) : pathFrom(reference, text);
    const path = /\.ya?ml$/.test(directory) ? directory : join(directory, RECIPE_FILE);
    if (this.#files.kindOf(path) === 'file') return path;
    if (!isBuiltIn) return this.#problems.add(reference, `cannot find the recipe ${quote(text)}: there is no ${path}`);
    const advice = `for a directory, write ./${text}`;
    if (this.#files.kindOf(pathFrom(reference, text))) {
      return this.#problems.add(reference, `no recipe ${quote(text)} is built in; ${advice}`);
    }
    const directories = this.#files.kindOf(this.#builtIn) ? this.#files.list(this.#builtIn) : [];
    const names = directories.filter((name) => this.#files.kindOf(join(this.#builtIn, name, RECIPE_FILE)));
    return this.#problems.add(reference, unknown('recipe', text, names, advice));
  }

  #load(reference: Node): Expanded | undefined {
    const path = this.#locate(reference);
    if (path === undefined) return undefined;
    const key = resolve(path);
    if (!this.#read.has(key)) {
      this.#read.set(key, 'reading');
      this.#read.set(
        key,
        this.#problems.attempt(reference, () => this.#parse(path, reference)),
      );
    }
    const recipe = this.#read.get(key);
    if (recipe !== 'reading') return recipe;
    return this.#problems.add(reference, `the recipes form a cycle: ${path} starts from itself`);
  }

  #parse(path: string, reference: Node): Expanded | undefined {
    const [document, extra] = readYaml(this.#files, path, this.#problems);
    if (!document) return this.#problems.add(reference, `cannot use the recipe ${path}: it is empty`);
    if (extra) this.#problems.add(extra, 'a recipe is one YAML document; remove the "---" before this');
    const root = checkSpecialKeys(document, [document], this.#problems);
    this.#schema ??= recipeSchema();
    check(this.#schema, root, 'a recipe', this.#problems);
    const parent = this.expand(without(root, ({ name }) => name === 'options'));
    const own = entryOf(root, 'options')?.value;
    const inherited = parent?.declarations;
    const declarations = inherited && own && !isNull(own) ? byKey({}, byKey())(inherited, own) : (inherited ?? own);
    return parent && { body: parent.body, declarations };
  }
}
