import { fail } from '../../errors.ts';
import type { BuiltIn, Call } from '../../evaluate/scope.ts';
import { absolute, checkInteger, type Numeric, parseNumber, round, truncate } from '../../values/numbers.ts';
import { type Time, Timestamp } from '../../values/rich/time.ts';
import { type Functions, pure, scoped } from '../define.ts';

function numeric(change: (value: Numeric) => Numeric): BuiltIn {
  return scoped('Variant[Numeric, String] $number', ({ name }: Call, value: Numeric | string) => {
    const result = change(
      typeof value === 'string' ? (parseNumber(value) ?? fail(`${name}(): '${value}' is not a number`)) : value,
    );
    return typeof result === 'bigint' ? checkInteger(result) : result;
  });
}

const rounding = (how: (value: number) => number): BuiltIn =>
  numeric((value) => (typeof value === 'bigint' ? value : truncate(how(value))));

export const NUMBERS: Functions = {
  abs: numeric(absolute),
  ceiling: rounding(Math.ceil),
  floor: rounding(Math.floor),
  round: rounding(round),
  strftime: pure(
    'Variant[Timestamp, Timespan, String] $time, Optional[String] $format = undef, Optional[String] $zone = undef',
    (time: Time | string, format: string | null, zone: string | null) =>
      typeof time === 'string'
        ? Timestamp.now().format(time, format ?? 'UTC')
        : time.format(format ?? fail('strftime() needs a format'), zone ?? 'UTC'),
  ),
};
