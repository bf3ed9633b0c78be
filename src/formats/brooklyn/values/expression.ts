// Parses `$brooklyn:` expressions.

import { MAX_DEPTH } from '../../common/limits.ts';
import { quote } from '../../problems/problems.ts';
import { entriesOf, itemsOf, type Node, type Place, toNode } from '../../yaml/node.ts';
import { refuse } from '../refusal.ts';

/** A chain of calls, each made on the result of the call before it. */
export interface Chain extends Place {
  kind: 'chain';
  calls: Call[];
}

export interface Call {
  /** The function's name, or `[]` for an index. */
  name: string;
  args: (Node | Chain)[];
}

const PREFIX = '$brooklyn:';
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', b: '\b', f: '\f' };

function unescaped(text: string): string {
  return text.replace(/\\(?:u([\da-f]{4})|(.))/gis, (_all, code, letter) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPES[letter] ?? letter),
  );
}

function parse(text: string, place: Place): Chain {
  let rest = text;
  const take = (pattern: RegExp): string | undefined => {
    const [token] = pattern.exec(rest.trimStart()) ?? [];
    if (token !== undefined) rest = rest.trimStart().slice(token.length);
    return token;
  };
  const expected = (what: string): never => {
    const where = rest.trim() ? `at ${quote(rest.trim())}` : 'at its end';
    return refuse(place, `cannot read the expression: expected ${what} ${where}`);
  };
  const argument = (depth: number): Node | Chain => {
    const quoted = take(/^"(?:[^"\\]|\\.)*"/s);
    if (quoted) return toNode(unescaped(quoted.slice(1, -1)), place);
    const literal = take(/^(-?(0|[1-9]\d*)(\.\d+)?|true|false|null)(?![\w(])/);
    return literal ? toNode(JSON.parse(literal), place) : chain(depth + 1);
  };
  const chain = (depth: number): Chain => {
    if (depth > MAX_DEPTH) refuse(place, `the expression is nested more than ${MAX_DEPTH} levels deep`);
    const calls: Call[] = [];
    take(/^\$brooklyn:/);
    do {
      const name = take(/^[a-z]\w*/i) ?? expected(depth ? 'a function, or text in double quotes' : 'a function');
      const args: Call['args'] = [];
      if (take(/^\(/) && !take(/^\)/)) {
        do args.push(argument(depth));
        while (take(/^,/));
        if (!take(/^\)/)) expected('"," or ")"');
      }
      calls.push({ name, args });
      while (take(/^\[/)) {
        calls.push({ name: '[]', args: [argument(depth)] });
        if (!take(/^\]/)) expected('"]"');
      }
    } while (take(/^\./));
    return { kind: 'chain', origin: place.origin, offset: place.offset, calls };
  };
  const whole = chain(0);
  return rest.trim() ? expected('nothing more') : whole;
}

/** The expression that a node is, if any: text, or a mapping of one key whose value has the last call's arguments. */
export function chainIn(node: Node): Chain | undefined {
  if (node.kind === 'scalar') return node.text.startsWith(PREFIX) ? parse(node.text, node) : undefined;
  const [entry, other] = entriesOf(node);
  // A key that ends in a bracket is a whole expression, and stands for the name of an ordinary entry.
  if (!entry?.name.startsWith(PREFIX) || /[)\]]\s*$/.test(entry.name)) return undefined;
  if (other) refuse(other.key, `${quote(other.name)} cannot stand beside ${entry.name}; indent it, or remove it`);
  const chain = parse(entry.name, entry.key);
  chain.calls.at(-1)?.args.push(...itemsOf(entry.value));
  return chain;
}
