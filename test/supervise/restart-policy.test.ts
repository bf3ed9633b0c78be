import { expect, test } from 'vitest';
import { decideRestart } from '../../src/supervise/service/restart-policy.ts';

const NOW = 100_000;
const WINDOW = 1000;
const recent = (count) => Array(count).fill(NOW - 1);

test.each([
  ['the first failure restarts at once', 5, [], 0, false],
  ['the second waits half a second', 5, recent(1), 500, false],
  ['each later one waits twice as long', 5, recent(4), 4000, false],
  ['the back-off stops at 30 s', 20, recent(10), 30_000, false],
  ['one more than the limit fails the unit', 5, recent(5), 30_000, true],
  ['a limit of 0 fails the unit at the first', 0, [], 30_000, true],
  ['failures outside the window do not count', 2, [NOW - WINDOW, NOW - WINDOW], 0, false],
  ['failures from before the clock was set back do not count', 2, [NOW + 1, NOW + 2], 0, false],
])('%s', (_name, max, earlier, delay, pastLimit) => {
  expect(decideRestart({ max, window: WINDOW }, earlier, NOW)).toMatchObject({ delay, pastLimit });
});

test('the failures that are kept stay within the window, and at one more than the limit', () => {
  const policy = { max: 2, window: WINDOW };
  expect(decideRestart(policy, [NOW - WINDOW, NOW - 5], NOW).failures).toEqual([NOW - 5, NOW]);
  expect(decideRestart(policy, [NOW - 3, NOW - 2, NOW - 1], NOW).failures).toEqual([NOW - 2, NOW - 1, NOW]);
});
