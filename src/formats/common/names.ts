import { basename, resolve } from 'node:path';

/** The parts of a text that a name can hold, with accents removed. */
export function wordsIn(text: string): string[] {
  return (
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .match(/[\w-]+/g) ?? []
  );
}

/** Makes a valid deployment name from the name of a file or directory. */
export function nameFrom(path: string): string {
  const words = wordsIn(basename(resolve(path)).replace(/\.(ya?ml|json|zip|bundle|bom)$/i, ''));
  return [...(/^[a-z]/i.test(words[0] ?? '') ? [] : ['deployment']), ...words].join('-').slice(0, 63);
}
