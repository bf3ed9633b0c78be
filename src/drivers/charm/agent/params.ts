// Converts an action's parameters from command-line text to the types of its schema, and validates them.
import { load } from 'js-yaml';
import type { ParamSchema } from '../../../model/blueprint/charm.ts';
import { BilletError } from '../../../model/errors.ts';
import { isRecord, mapValues, own, same, type Value } from '../../../model/value.ts';

type Mapping = Record<string, Value>;

const IS: Record<string, (value: Value) => boolean> = {
  string: (value) => typeof value === 'string',
  boolean: (value) => typeof value === 'boolean',
  number: Number.isFinite,
  integer: Number.isInteger,
  array: Array.isArray,
  object: isRecord,
  null: (value) => value === null,
};

/** A copy of `mapping` with `value` set at a path of nested keys. */
export function withPath(mapping: Mapping, [step = '', ...rest]: string[], value: Value): Mapping {
  const inner = own(mapping, step);
  return {
    ...mapping,
    [step]: rest.length === 0 ? value : withPath(isRecord(inner) ? (inner as Mapping) : {}, rest, value),
  };
}

export function readParams(action: string, schema: ParamSchema, given: Mapping): Mapping {
  const refuse = (why: string): never => {
    throw new BilletError('invalid', `cannot run ${action}: ${why}`);
  };

  const readMapping = (
    mapping: Mapping,
    { properties = {}, required, additionalProperties }: ParamSchema,
    prefix: string,
  ): Mapping => {
    const known = Object.keys(properties);
    const unknown = Object.keys(mapping).find((key) => !known.includes(key));
    if (unknown !== undefined && additionalProperties === false)
      refuse(`it has no parameter "${prefix}${unknown}"; it takes ${known.join(', ') || 'none'}`);
    // The console's form sends empty fields too. Drop those that have no default to override.
    const entered = Object.entries(mapping).filter(([key, value]) => value !== '' || own(properties, key)?.default);
    const withDefault = Object.entries(properties).filter(([, param]) => param?.default !== undefined);
    const all = {
      ...Object.fromEntries(withDefault.map(([key, param]) => [key, param.default as Value])),
      ...mapValues(Object.fromEntries(entered), (value, key) =>
        readValue(value, own(properties, key) ?? {}, prefix + key),
      ),
    };
    const missing = Array.isArray(required) ? required.find((key) => !Object.hasOwn(all, key)) : undefined;
    return missing === undefined ? all : refuse(`it needs a value; add ${prefix}${missing}=VALUE`);
  };

  const readValue = (written: Value, param: ParamSchema, name: string): Value => {
    const types = [param.type ?? []].flat();
    const value = typeof written === 'string' && !types.includes('string') ? fromYaml(written) : written;
    const must = (what: string): never => refuse(`"${name}" must be ${what}, not ${JSON.stringify(written)}`);
    if (types.length > 0 && !types.some((type) => own(IS, type)?.(value))) must(`of the type ${types.join(' or ')}`);
    if (Array.isArray(param.enum) && !param.enum.some((one) => same(one, value)))
      must(`one of ${param.enum.join(', ')}`);
    if (typeof value === 'number' && value < (param.minimum ?? value)) must(`at least ${param.minimum}`);
    if (typeof value === 'number' && value > (param.maximum ?? value)) must(`at most ${param.maximum}`);
    return isRecord(value) ? readMapping(value as Mapping, param, `${name}.`) : value;
  };

  const nested = Object.entries(given).reduce<Mapping>((all, [key, value]) => withPath(all, key.split('.'), value), {});
  return readMapping(nested, schema, '');
}

function fromYaml(text: string): Value {
  try {
    return load(text) as Value;
  } catch {
    return text;
  }
}
