// Translates parameters, external secrets and generated passwords into the inputs of the native blueprint.
import { own, same, type Value } from '../../model/value.ts';
import type { InputReader } from '../format.ts';
import { type Place, textOf } from '../yaml/node.ts';
import type { Parameter } from './entities/entity.ts';
import { keyName, unusedName } from './names.ts';
import { at, nodeOf, type Tree, verbatim } from './native-tree.ts';
import { refuse } from './refusal.ts';
import { late, type Result } from './values/results.ts';

export interface Input {
  name: string;
  place: Place;
  declaration: Record<string, Tree>;
  /**
   * Where the input's current value was built into the translation, so that changing the input alone would not change
   * it.
   */
  builtIn?: Place;
}

const TYPES: Record<string, string> = {
  ...{ int: 'integer', integer: 'integer', long: 'integer', short: 'integer', float: 'number', double: 'number' },
  ...{ boolean: 'boolean', bool: 'boolean', list: 'list', set: 'list', map: 'mapping', hashmap: 'mapping' },
};
const SECRET = /passw(or)?d|secret|token|credential|private.?key/i;

export class Inputs {
  readonly #read: InputReader;
  readonly #made: { input: Input; identity: Value; result: Result }[] = [];

  constructor(read: InputReader) {
    this.#read = read;
  }

  /**
   * Declares the input for a parameter. Entities that give it the same value share one input. `owner` tells other
   * inputs apart.
   */
  parameter(key: string, owner: string, parameter: Parameter, value: Value, place: Place): [Input, Result] {
    const { description, required } = parameter;
    const isMissing = value === null && required;
    const declared = own(TYPES, parameter.type ?? '');
    // Brooklyn also takes a list or a mapping that is written as text.
    const type = typeof value === 'string' && /^(list|mapping)$/.test(declared ?? '') ? undefined : declared;
    const declaration =
      isMissing && SECRET.test(key)
        ? { description, secret: true }
        : { type, description, default: isMissing ? undefined : verbatim(place, value) };
    const isCollection = type === 'list' || type === 'mapping' || (value !== null && typeof value === 'object');
    return this.#declare([key, value], [key, `${owner}.${key}`], { place, declaration }, isCollection);
  }

  secret(key: string, owner: string, declaration: Record<string, Tree>, place: Place): [Input, Result] {
    return this.#declare([owner, key, 'secret'], [key, `${owner}.${key}`], {
      place,
      declaration: { ...declaration, secret: true },
    });
  }

  /**
   * Whether a password was given for an input that is not secret. A native secret has no default, so a password that
   * has a default, or is optional, is a plain input.
   */
  isPlainPassword({ name, place, declaration }: Input): boolean {
    if (declaration.secret || !SECRET.test(name)) return false;
    const given = this.#read(nodeOf(place, { [name]: at(place, declaration) }));
    return typeof given === 'string' && given !== textOf(nodeOf(place, declaration.default));
  }

  #declare(
    identity: Value,
    spellings: string[],
    { place, declaration }: Omit<Input, 'name'>,
    isCollection = false,
  ): [Input, Result] {
    const earlier = this.#made.find((made) => same(made.identity, identity));
    if (earlier) return [earlier.input, earlier.result];
    const isTaken = (name: string): boolean => name === 'size' || this.#made.some(({ input }) => input.name === name);
    const names = spellings.map(keyName);
    const name = names.find((each) => !isTaken(each)) ?? unusedName(names.at(-1) ?? '', isTaken);
    const input: Input = { name, place, declaration };
    const peek = (use: Place): Value => {
      if (declaration.secret) refuse(use, `this is shown in plans, so it cannot rest on the secret "${name}"`);
      const value = this.#read(nodeOf(place, { [name]: at(place, declaration) }));
      return value === undefined ? refuse(place, `input "${name}" has no value; give --input ${name}=VALUE`) : value;
    };
    const resolveStatic = (use: Place): Value => {
      input.builtIn ??= use;
      return peek(use);
    };
    const result = late(name, `inputs.${name}`, { resolveStatic, peek, isCollection });
    this.#made.push({ input, identity, result });
    return [input, result];
  }
}
