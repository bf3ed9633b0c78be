import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const BILLET = fileURLToPath(new URL('../dist/billet.cjs', import.meta.url));

export function median(samples) {
  return samples.toSorted((a, b) => a - b)[samples.length >> 1];
}

/** Runs a whole command once, and gives its result with the wall time in milliseconds. */
export function timed([program, ...args], options = {}) {
  const start = performance.now();
  const result = spawnSync(program, args, { encoding: 'utf8', maxBuffer: 1 << 30, ...options });
  return { ...result, ms: performance.now() - start };
}

/** Runs the built command in `directory`, with a home inside it. It must succeed. */
export function billetIn(directory) {
  const env = { ...process.env, BILLET_HOME: join(directory, 'home') };
  return (...args) => {
    const result = timed([process.execPath, BILLET, ...args], { cwd: directory, env });
    assert.equal(result.status, 0, result.stderr);
    return result;
  };
}

/** Prints one figure, beside its goal if it has one: `{ atLeast }` or `{ atMost }`. */
export function report(what, value, unit, { atLeast, atMost } = {}) {
  const met = value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity);
  const goal = atLeast === undefined ? `at most ${atMost}` : `at least ${atLeast}`;
  const verdict = (atLeast ?? atMost) === undefined ? '' : `  goal: ${goal}, ${met ? 'met' : 'MISSED'}`;
  console.log(`  ${what.padEnd(58)}${value.toFixed(value < 100 ? 2 : 0).padStart(9)} ${unit}${verdict}`);
}
