// Juju's constraints: `cores=2 mem=4G tags=ssd zones=a,b`.
import { BilletError } from '../errors.ts';
import { own } from '../value.ts';

/** Numbers are minimums, and sizes are in MiB. Lists are sorted; in `tags` and `spaces`, a leading `^` excludes. */
export interface Constraints {
  arch?: string;
  container?: string;
  cores?: number;
  'cpu-power'?: number;
  mem?: number;
  'root-disk'?: number;
  'root-disk-source'?: string;
  'instance-role'?: string;
  'instance-type'?: string;
  'image-id'?: string;
  'virt-type'?: string;
  'allocate-public-ip'?: boolean;
  tags?: string[];
  spaces?: string[];
  zones?: string[];
}

interface Kind {
  expected: string;
  read(text: string): Constraints[keyof Constraints];
}

const word: Kind = { expected: 'a word', read: (text) => text };
const count: Kind = { expected: 'a whole number', read: (text) => (/^\d+$/.test(text) ? Number(text) : undefined) };
const flag: Kind = { expected: 'true or false', read: (text) => own({ true: true, false: false }, text.toLowerCase()) };
const list: Kind = { expected: 'a list', read: (text) => [...new Set(text.split(',').filter(Boolean))].sort() };
const size: Kind = {
  expected: 'a size such as 512M or 4G',
  read(text) {
    const [, amount, unit = 'M'] = /^(\d+\.?\d*|\.\d+)(?:([MGTP])(?:i?B)?)?$/i.exec(text) ?? [];
    return amount ? Math.ceil(Number(amount) * 1024 ** 'MGTP'.indexOf(unit.toUpperCase())) : undefined;
  },
};

const KINDS: Record<keyof Constraints, Kind> = {
  arch: word,
  container: word,
  cores: count,
  'cpu-power': count,
  mem: size,
  'root-disk': size,
  'root-disk-source': word,
  'instance-role': word,
  'instance-type': word,
  'image-id': word,
  'virt-type': word,
  'allocate-public-ip': flag,
  tags: list,
  spaces: list,
  zones: list,
};

/**
 * Parses constraints. Texts that mean the same, such as `mem=4G` and `mem=4096M`, give equal values. `mem=` sets
 * nothing.
 */
export function parseConstraints(text: string): Constraints {
  const constraints: Record<string, unknown> = {};
  const seen = new Set<string>();
  for (const pair of text.match(/(?:\\ |\S)+/g) ?? []) {
    const refuse = (why: string): BilletError =>
      new BilletError('invalid', `cannot read the constraint "${pair}": ${why}`);
    const [, name, value] = /^([^=]+)=(.*)$/.exec(pair.replaceAll('\\ ', ' ')) ?? [];
    if (name === undefined) throw refuse('write KEY=VALUE pairs with spaces between them, as in "cores=2 mem=4G"');
    const key = name === 'cpu-cores' ? 'cores' : name;
    const kind = own(KINDS, key);
    if (!kind) throw refuse(`there is no "${key}"; choose from ${Object.keys(KINDS).join(', ')}`);
    if (seen.has(key)) throw refuse(`"${key}" is given twice; keep one`);
    seen.add(key);
    if (!value) continue;
    if (/,[\w-]+=/.test(value)) throw refuse('put spaces between constraints, not commas');
    constraints[key] = kind.read(value);
    if (constraints[key] === undefined) throw refuse(`"${key}" takes ${kind.expected}`);
  }
  return constraints;
}
