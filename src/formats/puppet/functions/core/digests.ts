// Digests, and the repeatable random numbers that are seeded with one.

import { createHash } from 'node:crypto';
import { fail } from '../../errors.ts';
import type { BuiltIn, Call } from '../../evaluate/scope.ts';
import { display } from '../../values/display.ts';
import type { Val } from '../../values/value.ts';
import { type Functions, pure, scoped } from '../define.ts';

function hexDigest(algorithm: string, text: string): string {
  return createHash(algorithm).update(text).digest('hex');
}

const digest = (algorithm: string): BuiltIn => pure('String $text', (text: string) => hexDigest(algorithm, text));

/** The Mersenne Twister, seeded as Ruby seeds it, so that a host keeps the numbers that Puppet gave it. */
function* twister(key: number[]): Generator<number, never> {
  const size = 624;
  const state = new Uint32Array(size);
  const word = (index: number): number => state[index % size] as number;
  const mixed = (index: number, factor: number): number =>
    Math.imul(word(index - 1) ^ (word(index - 1) >>> 30), factor);
  state[0] = 19650218;
  for (let index = 1; index < size; index++) state[index] = mixed(index, 1812433253) + index;
  for (let step = 0, index = 1; step < 2 * size - 1; step++) {
    const part = step % key.length;
    state[index] =
      step < size
        ? (word(index) ^ mixed(index, 1664525)) + (key[part] as number) + part
        : (word(index) ^ mixed(index, 1566083941)) - index;
    if (++index < size) continue;
    state[0] = word(size - 1);
    index = 1;
  }
  state[0] = 0x80000000;
  for (let index = 0; ; index = (index + 1) % size) {
    const joined = (word(index) & 0x80000000) | (word(index + 1) & 0x7fffffff);
    state[index] = word(index + 397) ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0);
    let value = word(index);
    value ^= value >>> 11;
    value ^= (value << 7) & 0x9d2c5680;
    value ^= (value << 15) & 0xefc60000;
    yield (value ^ (value >>> 18)) >>> 0;
  }
}

export function fqdnRand({ scope }: Call, written: bigint | string, seed: Val, downcase: boolean): bigint {
  const max = Number(written);
  if (!Number.isInteger(max) || max < 1 || max > 2 ** 32) fail('fqdn_rand() takes a whole number from 1 to 4294967296');
  const fqdn = display(scope.compiler.globals.facts.get('fqdn') ?? null);
  return seededRand(max, [downcase ? fqdn.toLowerCase() : fqdn, max, display(seed)].join(':'));
}

export function seededRand(max: number, seed: string): bigint {
  const hex = hexDigest('md5', seed);
  const numbers = twister([24, 16, 8, 0].map((at) => parseInt(hex.slice(at, at + 8), 16)));
  const modulus = 2 ** (32 - Math.clz32(max - 1));
  for (;;) {
    const value = numbers.next().value % modulus;
    if (value < max) return BigInt(value);
  }
}

export const DIGESTS: Functions = {
  md5: digest('md5'),
  sha1: digest('sha1'),
  sha256: digest('sha256'),
  digest: digest('sha256'),
  fqdn_rand: scoped('Variant[Integer, String] $max, $seed = undef, Boolean $downcase = false', fqdnRand),
};
