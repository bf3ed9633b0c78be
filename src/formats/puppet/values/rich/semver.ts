import { fail } from '../../errors.ts';
import { order } from '../compare.ts';
import { Rich } from '../value.ts';

export class SemVer extends Rich {
  readonly kind = 'SemVer';
  readonly numbers: number[];
  readonly prerelease: string[];
  readonly #text: string;

  constructor(text: string) {
    super();
    const match = /^((?:0|[1-9]\d*)(?:\.(?:0|[1-9]\d*)){2})(?:-([\w.-]+))?(?:\+[\w.-]+)?$/.exec(text);
    if (!match) fail(`'${text}' is not a semantic version, such as 1.2.3`);
    this.numbers = (match[1] as string).split('.').map(Number);
    this.prerelease = match[2]?.split('.') ?? [];
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }

  override compare(other: SemVer): number {
    const byNumber = this.numbers.map((part, index) => order(part, other.numbers[index] as number)).find(Boolean);
    if (byNumber) return byNumber;
    const [a, b] = [this.prerelease, other.prerelease];
    if (a.length === 0 || b.length === 0) return order(b.length, a.length);
    // Numbers sort by size, and before words.
    const key = (part: string): string => (/^\d+$/.test(part) ? ` ${part.padStart(20, '0')}` : part);
    return (
      a
        .slice(0, b.length)
        .map((part, index) => order(key(part), key(b[index] as string)))
        .find(Boolean) ?? order(a.length, b.length)
    );
  }
}

type Bound = [operator: string, version: SemVer];

export class SemVerRange extends Rich {
  readonly kind = 'SemVerRange';
  readonly #text: string;
  readonly #alternatives: Bound[][];

  constructor(text: string) {
    super();
    this.#text = text;
    this.#alternatives = text.split('||').map((range) => {
      const terms = range.replace(/(\S+) - (\S+)/, '>=$1 <=$2').replace(/([<>=~^])\s+/g, '$1');
      return terms.split(/\s+/).filter(Boolean).flatMap(boundsOf);
    });
  }

  toString(): string {
    return this.#text;
  }

  /** A prerelease is in a range only if the range names a prerelease of the same version. */
  includes(version: SemVer): boolean {
    const holds = ([operator, bound]: Bound): boolean => operator.includes('<=>'.charAt(version.compare(bound) + 1));
    const invites = ([, bound]: Bound): boolean =>
      bound.prerelease.length > 0 && String(bound.numbers) === String(version.numbers);
    return this.#alternatives.some(
      (bounds) => bounds.every(holds) && (version.prerelease.length === 0 || bounds.some(invites)),
    );
  }
}

function boundsOf(term: string): Bound[] {
  const match = /^(<=|>=|~>|[<>=~^]?)v?((?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})([-+][\w.+-]+)?$/.exec(term);
  const [, operator = '', digits = '', suffix = ''] =
    match ?? fail(`'${term}' is not a range of versions, such as >=1.2.0`);
  const given = digits
    .replace(/\.?[xX*].*/, '')
    .split('.')
    .filter(Boolean)
    .map(Number);
  if (given.length === 0) return [];
  const version = (parts: number[], tail = ''): SemVer => new SemVer([...parts, 0, 0].slice(0, 3).join('.') + tail);
  const after = (count: number): SemVer =>
    version(given.slice(0, count).map((part, index) => (index === count - 1 ? part + 1 : part)));
  const low = version(given, suffix);
  if (operator === '^')
    return [
      ['>=', low],
      ['<', after(given.findIndex(Boolean) + 1 || given.length)],
    ];
  if (operator.startsWith('~'))
    return [
      ['>=', low],
      ['<', after(Math.min(given.length, 2))],
    ];
  if (given.length === 3 || operator === '<' || operator === '>=') return [[operator || '=', low]];
  const high = after(given.length);
  if (operator === '>') return [['>=', high]];
  return operator === '<='
    ? [['<', high]]
    : [
        ['>=', low],
        ['<', high],
      ];
}
