import { dirname, extname } from 'node:path';
import { formatAddress, networkIncludes, readAddress } from '../../../../system/ruby/ip-address.ts';
import { fail } from '../../errors.ts';
import type { BuiltIn } from '../../evaluate/scope.ts';
import { listOf } from '../../values/collections.ts';
import { compare } from '../../values/compare.ts';
import { rubyText } from '../../values/display.ts';
import { parseNumber, truncate } from '../../values/numbers.ts';
import { escapeRegexp } from '../../values/rich/regexp.ts';
import { basename } from '../../values/text.ts';
import { flatten, isNumeric, type Val } from '../../values/value.ts';
import { type Functions, pure } from '../define.ts';

/** Changes a string, or each string in an array. */
const each = (change: (text: string) => string): BuiltIn =>
  pure('Variant[String, Array] $text', (value: Val) =>
    Array.isArray(value)
      ? value.map((item) => (typeof item === 'string' ? change(item) : item))
      : change(value as string),
  );

const TRUE = /^(1|t|y|true|yes)$/i;
const FALSE = /^(|0|f|n|false|no|undef|undefined)$/i;

function toBoolean(value: boolean | string): boolean {
  const text = String(value);
  return TRUE.test(text) || (FALSE.test(text) ? false : fail(`cannot take '${text}' for true or false`));
}

function numberIn(value: Val): bigint | number | undefined {
  if (isNumeric(value)) return value;
  return typeof value === 'string' ? parseNumber(value) : undefined;
}

function shellEscape(value: Val): string {
  return (
    rubyText(value)
      .replace(/[^\w\-.,:+/@\n]/gu, '\\$&')
      .replaceAll('\n', "'\n'") || "''"
  );
}

function shellSplit(text: string): string[] {
  const piece = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|[^\s'"\\]/gs;
  const word = new RegExp(`(?:${piece.source})+`, 'gs');
  if (/['"]/.test(text.replace(word, ''))) fail('shell_split(): a quote is never closed');
  return (text.match(word) ?? []).map((each) =>
    each.replace(
      piece,
      (all, single, double, escaped) => single ?? double?.replace(/\\([$`"\\\n])/g, '$1') ?? escaped ?? all,
    ),
  );
}

function base64(action: string, text: string, method: string): string {
  if (action === 'decode') return Buffer.from(text, 'base64').toString();
  const encoded = Buffer.from(text).toString('base64');
  if (method === 'urlsafe') return encoded.replaceAll('+', '-').replaceAll('/', '_');
  return method === 'strict' ? encoded : encoded.replace(/.{1,60}/g, '$&\n');
}

function toBytes(value: Val): Val {
  if (isNumeric(value)) return value;
  const [, number, unit = ''] =
    /^([\d.e+-]*\d)\s*([kMGTPE]?)[bB]?$/.exec(rubyText(value)) ?? fail(`to_bytes() cannot read '${value}'`);
  return truncate(Number(number) * 1024 ** (unit ? 'kMGTPE'.indexOf(unit) + 1 : 0));
}

function enclose(item: Val): string {
  if (item === '*') return item;
  const address = readAddress(rubyText(item)) ?? fail(`enclose_ipv6(): '${rubyText(item)}' is not an IP address`);
  return address.bits === 128 ? `[${formatAddress(address)}]` : rubyText(item);
}

const AFFIXES = 'String $text, Variant[String[1], Array[String[1], 1]] $affixes';

export const STRINGS: Functions = {
  any2bool: pure('$value', (value: Val) => {
    const number = numberIn(value);
    if (number !== undefined) return number > 0;
    return typeof value === 'object' ? value !== null : !FALSE.test(String(value));
  }),
  base64: pure(
    "Enum[encode, decode] $action, String $text, Enum['default', strict, urlsafe] $method = 'default'",
    base64,
  ),
  basename: pure("String $path, String $suffix = ''", basename),
  bool2num: pure('Variant[Boolean, String] $value', (value: boolean | string) => BigInt(toBoolean(value))),
  bool2str: pure(
    "Boolean $value, String $yes = 'true', String $no = 'false'",
    (value: boolean, yes: string, no: string) => (value ? yes : no),
  ),
  clamp: pure('*$values', (values: Val[]) => {
    const all = flatten(values).sort((a, b) => compare(numberIn(a) ?? a, numberIn(b) ?? b));
    return all.length === 3 ? (all[1] as Val) : fail('clamp() takes three values');
  }),
  convert_base: pure('Variant[Integer, String] $number, Variant[Integer, String] $base', (number: Val, base: Val) => {
    const [value, radix] = [numberIn(number), Number(base)];
    return typeof value === 'bigint' && radix >= 2 && radix <= 36
      ? value.toString(radix)
      : fail('convert_base() takes a whole number, and a base from 2 to 36');
  }),
  dirname: pure('String[1] $path', (path: string) => dirname(path)),
  dos2unix: pure('String $text', (text: string) => text.replaceAll('\r\n', '\n')),
  enclose_ipv6: pure('Variant[String, Array] $addresses', (addresses: Val) => [
    ...new Set(
      flatten(addresses)
        .filter((item) => item !== null)
        .map(enclose),
    ),
  ]),
  end_with: pure(AFFIXES, (text: string, ends: Val) => listOf(ends).some((end) => text.endsWith(end as string))),
  extname: pure('String $path', (path: string) => extname(path)),
  ip_in_range: pure('String $address, Variant[String, Array[String]] $ranges', (text: string, ranges: Val) => {
    const [address, ...networks] = [text, ...listOf(ranges)].map(
      (each) => readAddress(each as string) ?? fail(`ip_in_range(): '${each}' is not an IP address or a range`),
    );
    return networks.some((network) => address && networkIncludes(network, address));
  }),
  num2bool: pure(
    'Variant[Numeric, String] $number',
    (value: Val) => (numberIn(value) ?? fail(`'${value}' is not a number`)) > 0,
  ),
  regexpescape: each(escapeRegexp),
  shell_escape: pure('$word', shellEscape),
  shell_join: pure('Array $words', (words: Val[]) => words.map(shellEscape).join(' ')),
  shell_split: pure('$text', (text: Val) => shellSplit(rubyText(text))),
  squeeze: each((text) => text.replace(/(.)\1+/gsu, '$1')),
  start_with: pure(AFFIXES, (text: string, starts: Val) =>
    listOf(starts).some((start) => text.startsWith(start as string)),
  ),
  str2bool: pure('Variant[Boolean, String] $value', toBoolean),
  swapcase: each((text) =>
    text.replace(/\p{L}/gu, (char) => (char === char.toLowerCase() ? char.toUpperCase() : char.toLowerCase())),
  ),
  to_bytes: pure('Variant[Numeric, String] $size', toBytes),
  unix2dos: pure('String $text', (text: string) => text.replace(/\r*\n/g, '\r\n')),
  uriescape: each((text) =>
    text.replace(/[^\w\-.!~*'();/?:@&=+$,[\]]/gu, (char) =>
      Buffer.from(char).toString('hex').toUpperCase().replace(/../g, '%$&'),
    ),
  ),
};
