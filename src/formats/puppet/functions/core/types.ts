import { fail } from '../../errors.ts';
import type { Call } from '../../evaluate/scope.ts';
import { parseExpression } from '../../syntax/parser.ts';
import { Source } from '../../syntax/source.ts';
import { convert } from '../../types/convert.ts';
import { type Fidelity, typeOf } from '../../types/infer.ts';
import { describeMismatch, isInstance } from '../../types/instance.ts';
import { Type } from '../../types/type.ts';
import { unwrapped, type Val } from '../../values/value.ts';
import { type Functions, pure, withOptionalLambda } from '../define.ts';

const through = ({ block }: Call, value: Val): Val => (block ? block.call(value) : value);

/** For an argument that is a type, or one written in a string. */
export function typeFrom({ name, scope }: Call, written: Type | string): Type {
  const type = typeof written === 'string' ? scope.evaluate(parseExpression(new Source(name, written))) : written;
  return type instanceof Type ? type : fail(`${name}(): '${written}' is not a type`);
}

export const TYPES: Functions = {
  new: withOptionalLambda('Type $type, *$arguments', (call: Call, type: Type, args: Val[]) =>
    through(call, convert(type, args)),
  ),
  convert_to: withOptionalLambda('$value, Type $type, *$arguments', (call: Call, value: Val, type: Type, args: Val[]) =>
    through(call, convert(type, [value, ...args])),
  ),
  type: pure('$value, Enum[detailed, reduced, generalized] $fidelity = detailed', (value: Val, fidelity: Fidelity) =>
    typeOf(value, fidelity),
  ),
  assert_type: withOptionalLambda(
    'Variant[Type, String] $type, $value',
    (call: Call, written: Type | string, value: Val) => {
      const { block } = call;
      const type = typeFrom(call, written);
      if (isInstance(type, value)) return value;
      return block
        ? block.call(type, typeOf(value, 'detailed'))
        : fail(`assert_type() ${describeMismatch(type, value)}`);
    },
  ),
  unwrap: withOptionalLambda('$value', (call: Call, value: Val) => through(call, unwrapped(value))),
};
