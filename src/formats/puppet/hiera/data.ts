import type { Document, Node as YamlNode } from 'yaml';
import { messageOf } from '../../../model/errors.ts';
import { fail, locate, refuse, type Source } from '../errors.ts';
import { checkInteger } from '../values/numbers.ts';
import { flatten, Hash, type Val } from '../values/value.ts';

/** Reads YAML as Ruby does, which is YAML 1.1 with a few turns of its own; or JSON, keeping 1.0 apart from 1. */
export function parseData(source: Source, format: 'yaml' | 'json'): Val {
  // Loaded here, since most runs have no data and the library takes milliseconds to start.
  const yaml: typeof import('yaml') = require('yaml');
  const invalid = (why: string, offset: number): never =>
    fail(`cannot read this ${format.toUpperCase()}: ${why}`, { source, offset });
  if (format === 'json') {
    try {
      JSON.parse(source.text.replace(/^\ufeff/, ''));
    } catch (error) {
      invalid(messageOf(error), Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? 0));
    }
  }
  const [document] = yaml.parseAllDocuments(source.text, {
    schema: 'failsafe',
    uniqueKeys: false,
    prettyErrors: false,
  }) as Document[];
  const [error] = document?.errors ?? [];
  if (error) invalid(error.message, error.pos[0]);

  const anchors = new Map<string, Val>();
  const read = (node: unknown): Val => {
    if (!yaml.isNode(node)) return null;
    const offset = node.range?.[0] ?? 0;
    if (yaml.isAlias(node))
      return anchors.has(node.source)
        ? (anchors.get(node.source) as Val)
        : invalid(`no anchor &${node.source} ends before this`, offset);
    try {
      const value = convert(node);
      if (node.anchor) anchors.set(node.anchor, value);
      return value;
    } catch (thrown) {
      throw locate(thrown, { source, offset });
    }
  };
  const convert = (node: YamlNode): Val => {
    const tag = node.tag?.replace('tag:yaml.org,2002:', '');
    if (tag && !/^(!|str|int|float|bool|null|map|seq)$/.test(tag)) refuse(`the YAML tag ${node.tag}`, 'use plain data');
    if (yaml.isSeq(node)) return node.items.map(read);
    if (yaml.isMap(node)) return mapping(node.items.map(({ key, value }) => [read(key), read(value)]));
    const text = yaml.isScalar(node) ? String(node.value ?? '') : '';
    const isPlain = tag ? tag !== 'str' && tag !== '!' : yaml.isScalar(node) && node.type === 'PLAIN';
    if (!isPlain) return text;
    return tag === 'float' || (format === 'json' && /^[-\d].*[.eE]/.test(text)) ? Number(text) : scalar(text);
  };
  return read(document?.contents);
}

/** `<<` merges in a hash or a list of them, over the keys before it. */
function mapping(pairs: [Val, Val][]): Hash {
  return new Hash(
    pairs.flatMap(([key, value]) => {
      const merged = key === '<<' ? flatten(value).reverse() : [null];
      return merged.every((item) => item instanceof Hash)
        ? merged.flatMap((item) => item.entries())
        : [[key, value] as [Val, Val]];
    }),
  );
}

function scalar(text: string): Val {
  if (/^(~|null|)$/i.test(text)) return null;
  if (/^(yes|true|on)$/i.test(text)) return true;
  if (/^(no|false|off)$/i.test(text)) return false;
  if (/^[-+]?\.inf$/i.test(text)) return text[0] === '-' ? -Infinity : Infinity;
  if (/^\.nan$/i.test(text)) return NaN;
  const sign = text[0] === '-' ? -1n : 1n;
  const digits = text.replace(/^[-+]|[_,]/g, '');
  if (/^[-+]?\d[\d_]*(:[0-5]?\d){1,2}$/.test(text)) {
    // Ruby takes the first part for hours, even when there are only two.
    return digits
      .split(':')
      .reduce((sum, part, index) => sum + (index ? 1n : sign) * BigInt(part) * 60n ** BigInt(2 - index), 0n);
  }
  if (/^[-+]?(\d[\d_,]*\.\d*|\.\d+)([eE][-+]\d+)?$/.test(text)) return Number(sign) * Number(digits);
  if (!/^[-+]?(0b[_,]*[01][01_,]*|0[0-7_,]*|[1-9]([,_]?\d)*|0x[_,]*[\da-fA-F][\da-fA-F_,]*)$/.test(text)) return text;
  return checkInteger(sign * BigInt(digits.replace(/^0(?=\d)/, '0o')));
}
