import { basename, resolve } from 'node:path';

/** The parts of any text that a name can hold, with their accents taken off. */
export function wordsIn(text: string): string[] {
  return (
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .match(/[\w-]+/g) ?? []
  );
}

/** The nearest thing to a file's or folder's name that can name a deployment. */
export function nameFrom(path: string): string {
  const words = wordsIn(basename(resolve(path)).replace(/\.(ya?ml|json|zip|bundle|bom)$/i, ''));
  return [...(/^[a-z]/i.test(words[0] ?? '') ? [] : ['deployment']), ...words].join('-').slice(0, 63);
}
