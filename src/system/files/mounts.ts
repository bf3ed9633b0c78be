import { readFileSync } from 'node:fs';

/** Decodes a path from the kernel's mount tables, which write a space and similar characters in octal. */
export function decodeMountPath(escaped: string): string {
  return escaped.replace(/\\([0-7]{3})/g, (_all, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}

export function mountPoints(): string[] {
  return readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .flatMap((line) => line.split(' ')[4] ?? [])
    .map(decodeMountPath);
}

/** A mount point at or below this real path. Deleting the path would delete what is mounted there too. */
export function mountWithin(real: string): string | undefined {
  return mountPoints().find((point) => `${point}/`.startsWith(`${real}/`));
}
