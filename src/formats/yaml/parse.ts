import {
  EVENT_ID,
  getScalarValue,
  type MappingEvent,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
} from 'js-yaml';
import { MAX_DEPTH, MAX_EXPANDED_BYTES, mebibytes } from '../common/limits.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { type Events, NO_BREAK_SPACE, readEvents, TEMPLATE_ADVICE, TOO_DEEP } from './events.ts';
import {
  type Entry,
  entriesOf,
  isNull,
  itemsOf,
  type List,
  type Mapping,
  mappingOf,
  type Node,
  type Origin,
  type Place,
  positionOf,
  type Scalar,
} from './node.ts';

const WORDS = new Map<string, null | boolean>([
  ...['', '~', 'null', 'Null', 'NULL'].map((word) => [word, null] as const),
  ...['true', 'True', 'TRUE'].map((word) => [word, true] as const),
  ...['false', 'False', 'FALSE'].map((word) => [word, false] as const),
]);
const TYPED_TAGS = ['!!int', '!!float', '!!bool', '!!null'];
const KNOWN_TAGS = ['!', '!!str', '!!seq', '!!map', '!!merge', ...TYPED_TAGS];
/** What a node counts for towards the limit on expansion, besides its text. */
const NODE_BYTES = 16;

/**
 * The value of unquoted text. It is a number only if it prints as it was written, so `1.10` and `0644` lose nothing.
 */
export function plainValue(text: string): Scalar['value'] {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  return /^-?[\d.]+$/.test(text) && String(Number(text)) === text ? Number(text) : text;
}

/** Turns the parser's events into nodes. An alias shares its anchor's node, so expansion is counted, not done. */
class Composer {
  readonly #origin: Origin;
  readonly #parsed: Events;
  readonly #problems: Problems;
  readonly #anchors = new Map<string, { node: Node; bytes: number; height: number }>();
  #next = 0;
  #offset = 0;
  #bytes = 0;
  #deepest = 0;

  constructor(origin: Origin, parsed: Events, problems: Problems) {
    this.#origin = origin;
    this.#parsed = parsed;
    this.#problems = problems;
  }

  documents(): Node[] {
    const documents: Node[] = [];
    while (this.#parsed.events[this.#next++]) {
      this.#anchors.clear();
      while (this.#more()) documents.push(this.#node(0));
    }
    return documents.filter((document) => !isNull(document));
  }

  #more(): boolean {
    if (this.#parsed.events[this.#next]?.type !== EVENT_ID.POP) return true;
    this.#next++;
    return false;
  }

  /** The place of an offset. An empty value has no offset, and takes that of its key. */
  #at(offset: number): Place {
    if (offset >= 0) this.#offset = this.#parsed.locate(offset);
    return { origin: this.#origin, offset: this.#offset };
  }

  #node(depth: number): Node {
    const event = this.#parsed.events[this.#next++];
    if (!event || !('anchorStart' in event)) throw new Error('internal error: a YAML node is missing');
    const anchor = event.anchorStart < 0 ? '' : this.#parsed.source.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return this.#alias(anchor, this.#at(event.anchorStart - 1), depth);

    const tag = event.tagStart < 0 ? '' : this.#parsed.source.slice(event.tagStart, event.tagEnd);
    if (tag && !KNOWN_TAGS.includes(tag)) {
      this.#problems.add(
        this.#at(event.tagStart),
        `unknown tag ${quote(tag)}; put quotes around text that starts with "!"`,
      );
    }
    const bytes = this.#bytes;
    const deepest = this.#deepest;
    this.#bytes += NODE_BYTES;
    this.#deepest = depth;
    let node: Node;
    if (event.type === EVENT_ID.SCALAR) node = this.#scalar(event, tag);
    else if (event.type === EVENT_ID.SEQUENCE) node = this.#list(event, depth);
    else node = this.#mapping(event, depth);
    if (anchor) this.#anchors.set(anchor, { node, bytes: this.#bytes - bytes, height: this.#deepest - depth });
    this.#deepest = Math.max(deepest, this.#deepest);
    return node;
  }

  #alias(name: string, place: Place, depth: number): Node {
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      const advice = 'define the anchor earlier in this document, or put quotes around text that starts with "*"';
      return this.#problems.stop(place, `unknown alias ${quote(`*${name}`)}; ${advice}`);
    }
    this.#bytes += anchor.bytes;
    this.#deepest = Math.max(this.#deepest, depth + anchor.height);
    if (this.#bytes > MAX_EXPANDED_BYTES) {
      this.#problems.stop(place, `aliases expand to more than the limit of ${mebibytes(MAX_EXPANDED_BYTES)}`);
    }
    if (this.#deepest > MAX_DEPTH) this.#problems.stop(place, TOO_DEEP);
    return anchor.node;
  }

  #scalar(event: ScalarEvent, tag: string): Scalar {
    const quoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED;
    const { origin, offset } = this.#at(event.valueStart - Number(quoted));
    const text = getScalarValue(this.#parsed.source, event);
    const plain = tag ? TYPED_TAGS.includes(tag) : event.style === SCALAR_STYLE.PLAIN;
    this.#bytes += text.length;
    return { kind: 'scalar', origin, offset, value: plain ? plainValue(text) : text, text, plain };
  }

  #list(event: SequenceEvent, depth: number): List {
    const list: List = { kind: 'list', ...this.#at(event.start), items: [] };
    while (this.#more()) list.items.push(this.#node(depth + 1));
    return list;
  }

  #mapping(event: MappingEvent, depth: number): Mapping {
    const mapping = mappingOf(this.#at(event.start), []);
    const inherited = new Set<Entry>();
    while (this.#more()) {
      const key = this.#node(depth + 1);
      const value = this.#node(depth + 1);
      if (key.kind !== 'scalar') {
        const isTemplate = this.#origin.text.startsWith('{{', mapping.offset);
        this.#problems.add(mapping, isTemplate ? TEMPLATE_ADVICE : 'a key must be text, not a list or a mapping');
      } else if (key.plain && key.text.includes('\u00a0')) {
        this.#problems.stop({ ...key, offset: key.offset + key.text.indexOf('\u00a0') }, NO_BREAK_SPACE);
      } else if (key.text === '__proto__') {
        this.#problems.add(key, 'the key "__proto__" is reserved; rename it');
      } else if (key.plain && key.text === '<<') {
        for (const entry of this.#merged(value)) {
          if (mapping.entries.has(entry.name)) continue;
          mapping.entries.set(entry.name, entry);
          inherited.add(entry);
        }
      } else {
        const first = mapping.entries.get(key.text);
        if (!first || inherited.has(first)) mapping.entries.set(key.text, { name: key.text, key, value });
        else {
          this.#problems.add(key, () => {
            return `duplicate key ${quote(key.text)}, first on line ${positionOf(first.key).line}; keep one`;
          });
        }
      }
    }
    return mapping;
  }

  #merged(value: Node): Entry[] {
    return itemsOf(value).flatMap((item) => {
      if (item.kind !== 'mapping') this.#problems.add(item, '"<<" must be given a mapping, or a list of them');
      return entriesOf(item);
    });
  }
}

/** Returns the documents that are not empty. Throws for broken syntax, since nothing after it can be trusted. */
export function parseYaml(file: string, text: string, problems: Problems): Node[] {
  const origin = { file, text: text.replace(/\r\n?/g, '\n') };
  return new Composer(origin, readEvents(origin, problems), problems).documents();
}
