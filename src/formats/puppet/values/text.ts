// Ruby's string methods, which Puppet's functions and ERB share.
import { extname, basename as lastName } from 'node:path';

export const capitalize = (text: string): string => text.toLowerCase().replace(/^./su, (first) => first.toUpperCase());
export const lstrip = (text: string): string => text.replace(/^[\0\t-\r ]+/, '');
export const rstrip = (text: string): string => text.replace(/(?<![\0\t-\r ])[\0\t-\r ]+$/, '');
export const strip = (text: string): string => lstrip(rstrip(text));
export const chomp = (text: string): string => text.replace(/(\r\n|[\r\n])$/, '');
export const chop = (text: string): string => text.replace(/(\r\n|.)$/su, '');

/** The suffix `.*` stands for any. */
export function basename(path: string, suffix: string): string {
  return lastName(path, suffix === '.*' ? extname(path) : suffix) || path.slice(0, 1);
}
