import { readdirSync, readFileSync } from 'node:fs';
import type { Value } from '../../model/value.ts';

export type Facts = Record<string, Value>;

/** A file's trimmed text. A missing or unreadable file means that the fact is absent, so it reads as empty. */
export function text(path: string): string {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch {
    return '';
  }
}

export function names(directory: string): string[] {
  try {
    return readdirSync(directory).sort();
  } catch {
    return [];
  }
}

/** The lines of a file, each split into words. */
export function rows(path: string): string[][] {
  return text(path)
    .split('\n')
    .filter(Boolean)
    .map((line) => line.trim().split(/\s+/));
}

/** Drops the empty entries, since Facter leaves out what it could not find. */
export function known(facts: Record<string, Value | undefined>): Facts {
  const isKnown = (value: Value | undefined): boolean =>
    value !== undefined && value !== null && value !== '' && !(typeof value === 'object' && isEmpty(value));
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => isKnown(value))) as Facts;
}

function isEmpty(value: object): boolean {
  return Object.keys(value).length === 0;
}

export function humanSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} bytes`;
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 6);
  return `${(bytes / 1024 ** power).toFixed(2)} ${'KMGTPE'[power - 1]}iB`;
}

export function percent(used: number, total: number): string {
  if (used === 0) return '0%';
  return used === total ? '100%' : `${((100 * used) / total).toFixed(2)}%`;
}
