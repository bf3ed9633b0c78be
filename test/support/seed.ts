// The settings of fast-check's runs. docs/contributing.md describes the two variables.
import { randomInt } from 'node:crypto';

const { TEST_SEED = '1', TEST_SCALE = '1' } = process.env;
if (!/^(random|-?\d+)$/.test(TEST_SEED))
  throw new Error(`TEST_SEED must be "random" or a whole number, not "${TEST_SEED}"`);
if (!(Number(TEST_SCALE) >= 1)) throw new Error(`TEST_SCALE must be a number of at least 1, not "${TEST_SCALE}"`);

/** The parameters for `fc.assert` of a property that tries `count` cases. fast-check prints the seed of a failure. */
export function seeded(count: number): { seed: number; numRuns: number } {
  const seed = TEST_SEED === 'random' ? randomInt(2 ** 31) : Number(TEST_SEED);
  return { seed, numRuns: Math.ceil(count * Number(TEST_SCALE)) };
}
