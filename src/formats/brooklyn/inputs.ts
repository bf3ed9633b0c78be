// Translates parameters, external secrets and generated passwords into the inputs of the native blueprint.
import { own, same, type Value } from '../../model/value.ts';
import type { InputReader } from '../format.ts';
import type { Node, Place } from '../yaml/node.ts';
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
/** Keys such as `password.file` and `token.ttl` say something about a secret, and hold none. */
const ABOUT_SECRET = /(file|path|dir|name|port|length|ttl|timeout|enabled?)$/i;

function sectionOf(name: string, declaration: Input['declaration'], place: Place): Node {
  return nodeOf(place, { [name]: at(place, declaration) });
}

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
    const declaration = { type, description, default: isMissing ? undefined : verbatim(place, value) };
    const isCollection = type === 'list' || type === 'mapping' || (value !== null && typeof value === 'object');
    const isText = type === undefined && !isCollection && typeof value !== 'boolean';
    // A native secret has no default. So a password that has one, or is optional, is a secret once it is given a value.
    const declare = (name: string): Input['declaration'] => {
      if (!SECRET.test(key)) return declaration;
      const secret = { description, secret: true };
      const isGiven = isText && !ABOUT_SECRET.test(key) && this.#read.hasSecret(sectionOf(name, secret, place));
      return isMissing || isGiven ? secret : declaration;
    };
    return this.#declare([key, value], [key, `${owner}.${key}`], place, declare, isCollection);
  }

  secret(key: string, owner: string, declaration: Record<string, Tree>, place: Place): [Input, Result] {
    const secret = { ...declaration, secret: true };
    return this.#declare([owner, key, 'secret'], [key, `${owner}.${key}`], place, () => secret);
  }

  #declare(
    identity: Value,
    spellings: string[],
    place: Place,
    declare: (name: string) => Input['declaration'],
    isCollection = false,
  ): [Input, Result] {
    const earlier = this.#made.find((made) => same(made.identity, identity));
    if (earlier) return [earlier.input, earlier.result];
    const isTaken = (name: string): boolean => name === 'size' || this.#made.some(({ input }) => input.name === name);
    const names = spellings.map(keyName);
    const name = names.find((each) => !isTaken(each)) ?? unusedName(names.at(-1) ?? '', isTaken);
    const declaration = declare(name);
    const input: Input = { name, place, declaration };
    const peek = (use: Place): Value => {
      if (declaration.secret) refuse(use, `this is shown in plans, so it cannot rest on the secret "${name}"`);
      const value = this.#read.value(sectionOf(name, declaration, place));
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
