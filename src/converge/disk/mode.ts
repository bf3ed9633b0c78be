import { refuse } from '../resource/attributes.ts';

/** Computes the mode that an entry should have from its current mode. */
export type ModeRule = (current: number, isDirectory: boolean) => number;

const CLAUSE = /^([ugoa]*)((?:[-+=](?:[ugo]|[rwxXst]*))+)$/;
const WHO: Record<string, number> = { u: 0o4700, g: 0o2070, o: 0o1007, a: 0o7777 };
const BITS: Record<string, number> = { r: 0o444, w: 0o222, x: 0o111, s: 0o6000, t: 0o1000 };
const SHIFT: Record<string, number> = { u: 6, g: 3, o: 0 };

export function formatMode(mode: number): string {
  return (mode & 0o7777).toString(8).padStart(4, '0');
}

/** The rule for an octal mode. As in Puppet, a directory gets an execute bit for each read bit. */
function exactMode(mode: number): ModeRule {
  return (_current, isDirectory) => (isDirectory ? mode | ((mode & 0o444) >> 2) : mode);
}

function bitsOf(letter: string, mode: number, isDirectory: boolean): number {
  if (letter === 'X') return isDirectory || mode & 0o111 ? 0o111 : 0;
  return BITS[letter] ?? ((mode >> (SHIFT[letter] ?? 0)) & 7) * 0o111;
}

/** Reads `0644`, or what chmod takes: `u=rwX,go-w`. */
export function parseMode(text: string): ModeRule {
  if (/^0?[0-7]{1,4}$/.test(text)) return exactMode(Number.parseInt(text, 8));
  const steps = text.split(',').flatMap((clause) => {
    const [, who, actions = ''] =
      CLAUSE.exec(clause) ?? refuse(`mode must be like '0644' or 'u=rw,go=r', and "${text}" is not`);
    const mask = [...(who || 'a')].reduce((bits, letter) => bits | (WHO[letter] ?? 0), 0);
    return actions.split(/(?=[-+=])/).map(([operator, ...letters]) => ({ mask, operator, letters }));
  });
  return (current, isDirectory) =>
    steps.reduce((mode, { mask, operator, letters }) => {
      const bits = letters.reduce((all, letter) => all | bitsOf(letter, mode, isDirectory), 0);
      // The sticky bit belongs to nobody, so `u+t` sets it too.
      const chosen = bits & (mask | 0o1000);
      if (operator === '-') return mode & ~chosen;
      return (operator === '=' ? mode & ~mask : mode) | chosen;
    }, current & 0o7777);
}
