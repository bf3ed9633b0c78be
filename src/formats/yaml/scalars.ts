// Schemas for the single values that the formats share. Quotes make no difference to any of them.
import * as z from 'zod/mini';
import { NAME } from '../../model/names.ts';
import { MAX_DAYS, readDuration } from '../../model/util/duration.ts';
import { scalar } from './check.ts';

export function readFlag(word: string): boolean | undefined {
  if (/^(true|yes|on)$/i.test(word)) return true;
  return /^(false|no|off)$/i.test(word) ? false : undefined;
}

export function readNumber(digits: string): number | undefined {
  const value = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(digits.trim()) ? Number(digits) : Number.NaN;
  return Number.isFinite(value) ? value : undefined;
}

export function whole(minimum: number, maximum: number, what = 'a whole number'): z.ZodMiniType<number> {
  return scalar(`${what} from ${minimum} to ${maximum}`, { type: 'integer', minimum, maximum }, (digits) => {
    const value = readNumber(digits) ?? Number.NaN;
    return Number.isInteger(value) && value >= minimum && value <= maximum ? value : undefined;
  });
}

export function oneOf<Word extends string>(words: readonly Word[]): z.ZodMiniType<Word> {
  const flags = words.filter((word) => word === 'true' || word === 'false').map((word) => word === 'true');
  return scalar(`one of ${words.join(', ')}`, { enum: [...words, ...flags] }, (written) =>
    words.find((word) => word === written || word === readFlag(written)?.toString()),
  );
}

export const text = scalar('text', { type: ['string', 'number', 'boolean'] }, (written) => written);
export const flag = scalar('true or false', { type: 'boolean' }, readFlag);
export const number = scalar('a number', { type: 'number' }, readNumber);
export const duration = scalar(
  `a time such as 30s, 5m or 1h, above 0 and up to ${MAX_DAYS}d`,
  { type: ['string', 'number'] },
  (written) => readDuration(written) || undefined,
);

export const durationOrZero = scalar(
  `a time such as 0s, 30s or 5m, up to ${MAX_DAYS}d`,
  { type: ['string', 'number'] },
  (written) => readDuration(written),
);

export const NAME_RULE = 'start with a letter, and use up to 63 letters, digits, "-" and "_"';
export const name = z.string().check(z.regex(NAME, NAME_RULE));
export const machineId = z
  .string()
  .check(z.regex(/^(0|[1-9]\d{0,8})$/, 'a machine is named by a number, with no leading zero'));
