import { readFileSync } from 'node:fs';

/** A mount point at or below this real path. Deleting the path would delete what is mounted there too. */
export function mountWithin(real: string): string | undefined {
  const decode = (_match: string, octal: string): string => String.fromCharCode(Number.parseInt(octal, 8));
  return readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .flatMap((line) => line.split(' ')[4]?.replace(/\\([0-7]{3})/g, decode) ?? [])
    .find((point) => `${point}/`.startsWith(`${real}/`));
}
