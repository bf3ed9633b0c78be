import { checkLimit } from '../../limits.ts';
import { compareLoosely } from '../../values/compare.ts';
import { rubyText } from '../../values/display.ts';
import { expandReplacement, type Match, Regexp } from '../../values/rich/regexp.ts';
import { sprintf } from '../../values/sprintf.ts';
import { capitalize, chomp, chop, lstrip, rstrip, strip } from '../../values/text.ts';
import { Hash, type Val } from '../../values/value.ts';
import { MatchData, Range, RubySymbol } from '../objects.ts';
import {
  argument,
  countArgument,
  type Invocation,
  type Method,
  type Methods,
  section,
  textArgument,
  upTo,
} from './method.ts';

function patternOf(call: Invocation): Regexp {
  return call.args[0] instanceof Regexp ? call.args[0] : Regexp.literally(textArgument(call));
}

function search(pattern: Regexp, text: Val, call: Invocation): Match | undefined {
  const match = text === null ? undefined : pattern.match(textArgument({ ...call, args: [text] }));
  call.remember(match);
  return match;
}

const indexOf = (match: Match | undefined, text: Val): Val =>
  match ? BigInt([...String(text).slice(0, match.index)].length) : null;
const dataOf = (match: Match | undefined): Val => (match ? new MatchData(match) : null);
const regexpOf = (call: Invocation): Regexp =>
  call.args[0] instanceof Regexp ? call.args[0] : new Regexp(textArgument(call));

const substitute: Method<string> = (self, call) =>
  patternOf(call).replace(self, call.name === 'gsub', (match) => {
    const [found = '', replacement] = [match.captures[0] as string, call.args[1]];
    call.remember(match);
    if (replacement instanceof Hash) return rubyText(replacement.get(found) ?? null);
    return call.block ? rubyText(call.block(found)) : expandReplacement(textArgument(call, 1), match, self);
  });

const justify: Method<string> = (self, call) => {
  const gap = Math.max(0, countArgument(call) - [...self].length);
  checkLimit('characters', gap);
  const left = { rjust: gap, center: gap >> 1 }[call.name] ?? 0;
  const fill = (width: number): string => ''.padEnd(width, textArgument(call, 1, ' '));
  return fill(left) + self + fill(gap - left);
};

/** `tr` and `delete`, whose sets may hold ranges and start with `^`. */
function translate(text: string, from: string, to: string): string {
  const expand = (set: string): string[] => [
    ...set.replace(/(.)-(.)/gs, (_all, low: string, high: string) =>
      String.fromCharCode(
        ...new Range(BigInt(low.charCodeAt(0)), BigInt(high.charCodeAt(0)), false).items().map(Number),
      ),
    ),
  ];
  const negated = from.length > 1 && from.startsWith('^');
  const [source, target] = [expand(negated ? from.slice(1) : from), expand(to)];
  return text.replace(/./gsu, (char) =>
    source.includes(char) === negated ? char : (target[source.indexOf(char)] ?? target.at(-1) ?? ''),
  );
}

function joined(self: string, other: string): string {
  checkLimit('characters', self.length + other.length);
  return self + other;
}

export const STRING: Methods<string> = {
  '+ << concat': upTo(1, (self, call) => joined(self, textArgument(call))),
  '*': (self, call) => {
    checkLimit('characters', self.length * countArgument(call));
    return self.repeat(Math.max(0, countArgument(call)));
  },
  '%': (self, call) => sprintf(self, Array.isArray(call.args[0]) ? call.args[0] : [argument(call)]),
  '[] slice': (self, call) => {
    const [key, group = 0n] = call.args;
    if (key instanceof Regexp || typeof key === 'string')
      return search(patternOf(call), self, call)?.captures[Number(rubyText(group))] ?? null;
    return call.args.length > 1 || key instanceof Range
      ? (section([...self], call)?.join('') ?? null)
      : ([...self].at(countArgument(call)) ?? null);
  },
  '=~ index': upTo(1, (self, call) => indexOf(search(patternOf(call), self, call), self)),
  match: upTo(1, (self, call) => dataOf(search(regexpOf(call), self, call))),
  'match?': upTo(1, (self, call) => regexpOf(call).match(self) !== undefined),
  scan: (self, call) =>
    Array.from(patternOf(call).matches(self), ({ captures }) =>
      captures.length > 1 ? captures.slice(1) : (captures[0] as string),
    ),
  'sub gsub': substitute,
  split: (self, call) => {
    const onSpace = (call.args[0] ?? ' ') === ' ';
    return (onSpace ? new Regexp('\\s+') : patternOf(call)).split(
      onSpace ? lstrip(self) : self,
      countArgument(call, 1, 0n),
    );
  },
  'lines each_line chars each_char': upTo(0, (self, { name, block }) => {
    const pieces = name.includes('char') ? [...self] : (self.match(/[^\n]*\n|[^\n]+/g) ?? []);
    if (!block) return pieces;
    for (const piece of pieces) block(piece);
    return self;
  }),
  'include?': (self, call) => self.includes(textArgument(call)),
  'start_with?': (self, call) => call.args.some((_, index) => self.startsWith(textArgument(call, index))),
  'end_with?': (self, call) => call.args.some((_, index) => self.endsWith(textArgument(call, index))),
  'partition rpartition': (self, call) => {
    const isLast = call.name === 'rpartition';
    const match = isLast ? [...patternOf(call).matches(self)].at(-1) : patternOf(call).match(self);
    if (!match) return isLast ? ['', '', self] : [self, '', ''];
    return [self.slice(0, match.index), self.slice(match.index, match.end), self.slice(match.end)];
  },
  count: upTo(1, (self, call) => BigInt([...self].length - [...translate(self, textArgument(call), '')].length)),
  casecmp: (self, call) => BigInt(compareLoosely(self, textArgument(call))),
  'casecmp?': (self, call) => self.toLowerCase() === textArgument(call).toLowerCase(),
  'empty?': (self) => self === '',
  'size length': (self) => BigInt([...self].length),
  upcase: (self) => self.toUpperCase(),
  downcase: (self) => self.toLowerCase(),
  capitalize,
  strip,
  lstrip,
  rstrip,
  chop,
  'chomp delete_suffix': (self, call) => {
    const suffix = textArgument(call, 0, '\n');
    if (call.name === 'chomp' && suffix === '\n') return chomp(self);
    if (call.name === 'chomp' && suffix === '') return self.replace(/(?<!\n)(\r?\n)+$/, '');
    return self.endsWith(suffix) ? self.slice(0, self.length - suffix.length) : self;
  },
  delete_prefix: (self, call) => (self.startsWith(textArgument(call)) ? self.slice(textArgument(call).length) : self),
  reverse: (self) => [...self].reverse().join(''),
  'ljust rjust center': justify,
  tr: (self, call) => translate(self, textArgument(call), textArgument(call, 1)),
  delete: upTo(1, (self, call) => translate(self, textArgument(call), '')),
  to_i: (self, call) =>
    call.args.length > 0
      ? BigInt(parseInt(self, countArgument(call)) || 0)
      : BigInt(/^\s*([-+]?\d+(?:_\d+)*)/.exec(self)?.[1]?.replaceAll('_', '') ?? 0),
  to_f: (self) => parseFloat(self.replace(/Infinity|(?<=\d)_(?=\d)/g, '')) || 0,
  'to_sym intern': (self) => new RubySymbol(self),
};

export const REGEXP: Methods<Regexp> = {
  '=~': (self, call) => indexOf(search(self, argument(call), call), argument(call)),
  '===': (self, call) => typeof call.args[0] === 'string' && search(self, call.args[0], call) !== undefined,
  match: upTo(1, (self, call) => dataOf(search(self, argument(call), call))),
  'match?': upTo(1, (self, call) => argument(call) !== null && self.match(textArgument(call)) !== undefined),
  source: (self) => self.source,
};

export const MATCH_DATA: Methods<MatchData> = {
  '[]': ({ match }, call) =>
    (typeof call.args[0] === 'bigint' || call.args[0] instanceof Range
      ? call.send(match.captures, '[]', call.args)
      : match.named.get(rubyText(argument(call)))) ?? null,
  captures: ({ match }) => match.captures.slice(1),
  to_a: ({ match }) => [...match.captures],
};
