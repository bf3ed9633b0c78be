import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE, type ScalarEvent } from 'js-yaml';
import { messageOf } from '../../../model/errors.ts';
import { Problems } from '../../problems/problems.ts';
import { readEvents } from '../../yaml/events.ts';
import { fail, locate, refuse } from '../errors.ts';
import { Source } from '../syntax/source.ts';
import { checkInteger } from './numbers.ts';
import { flatten, Hash, type Val } from './value.ts';

/** Reads YAML as Ruby does, which is YAML 1.1 with a few quirks; or JSON, keeping 1.0 apart from 1. */
export function parseData({ file, text: written }: Source, format: 'yaml' | 'json'): Val {
  const unmarked = written.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const source = new Source(file, format === 'json' ? asYaml(new Source(file, unmarked)) : unmarked);
  const parsed = readEvents(source, new Problems());
  const anchors = new Map<string, Val>();
  // The first event opens the first document, which is the only one that counts.
  let next = 1;

  const children = (): Val[] => {
    const items: Val[] = [];
    while (parsed.events[next]?.type !== EVENT_ID.POP) items.push(read(parsed.events[next++]));
    next++;
    return items;
  };
  const slice = (start: number, end: number): string => (start < 0 ? '' : parsed.source.slice(start, end));
  const readScalar = (event: ScalarEvent, tag: string): Val => {
    const text = getScalarValue(parsed.source, event);
    if (tag ? tag === '!!str' || tag === '!' : event.style !== SCALAR_STYLE.PLAIN) return text;
    return tag === '!!float' || (format === 'json' && /^[-\d].*[.eE]/.test(text)) ? Number(text) : plainScalar(text);
  };
  const read = (event: Event | undefined): Val => {
    if (!event || !('anchorStart' in event)) return null;
    const anchor = slice(event.anchorStart, event.anchorEnd);
    try {
      if (event.type === EVENT_ID.ALIAS)
        return anchors.has(anchor) ? (anchors.get(anchor) as Val) : fail(`no anchor &${anchor} ends before this`);
      const tag = slice(event.tagStart, event.tagEnd);
      if (!/^(!?|!!(str|int|float|bool|null|map|seq))$/.test(tag)) refuse(`the YAML tag ${tag}`, 'use plain data');
      let value: Val;
      if (event.type === EVENT_ID.SCALAR) value = readScalar(event, tag);
      else value = event.type === EVENT_ID.SEQUENCE ? children() : mapping(children());
      if (anchor) anchors.set(anchor, value);
      return value;
    } catch (error) {
      let offset = event.anchorStart - 1;
      if ('start' in event) offset = event.start;
      else if ('valueStart' in event) offset = event.valueStart;
      throw locate(error, { source, offset: parsed.locate(Math.max(offset, 0)) });
    }
  };
  return read(parsed.events[next++]);
}

/** Valid JSON is YAML too, once no tab indents it. */
function asYaml(source: Source): string {
  try {
    JSON.parse(source.text);
  } catch (error) {
    // The parser's own message may quote the data, which may be secret.
    fail('cannot read this file: it is not valid JSON', {
      source,
      offset: Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? 0),
    });
  }
  return source.text.replaceAll('\t', ' ');
}

/**
 * Builds a hash from alternating keys and values. `<<` merges in a hash or a list of hashes, over the keys before it.
 */
function mapping(items: Val[]): Hash {
  const hash = new Hash();
  for (let index = 0; index < items.length; index += 2) {
    const [key = null, value = null] = items.slice(index, index + 2);
    const merged = key === '<<' ? flatten(value).reverse() : [null];
    if (!merged.every((item) => item instanceof Hash)) hash.set(key, value);
    else for (const entry of merged.flatMap((item) => item.entries())) hash.set(...entry);
  }
  return hash;
}

export function plainScalar(text: string): Val {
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
