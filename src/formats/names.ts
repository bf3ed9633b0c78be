import { basename, resolve } from 'node:path';

/** The nearest thing to a file's or folder's name that can name a deployment. */
export function nameFrom(path: string): string {
  const words = basename(resolve(path))
    .replace(/\.(ya?ml|json|zip|bundle|bom)$/i, '')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .match(/[\w-]+/g);
  return [...(/^[a-z]/i.test(words?.[0] ?? '') ? [] : ['deployment']), ...(words ?? [])].join('-').slice(0, 63);
}
