import { expect, test } from 'vitest';
import { poll, retry } from '../../src/system/retry.ts';

const QUICK = { firstDelayMs: 1, maxDelayMs: 2 };

test.for([
  ['succeeds in the end', ['busy', 'busy'], 'done', 3],
  ['stops at an error that must not be retried', ['busy', 'denied'], 'denied', 2],
  ['throws the last error when the attempts run out', ['busy', 'busy', 'busy again', 'busy'], 'busy again', 3],
])('retry %s', async ([, errors, outcome, expectedCalls]) => {
  let calls = 0;
  const attempt = () => {
    const message = errors[calls++];
    if (message) throw new Error(message);
    return 'done';
  };
  const options = { ...QUICK, attempts: 3, shouldRetry: (error) => error.message.startsWith('busy') };
  expect([await retry(attempt, options).catch((error) => error.message), calls]).toEqual([outcome, expectedCalls]);
});

test('poll returns the first truthy value, nothing after its timeout, and the error of a check', async () => {
  const values = [false, undefined, 'ready'];
  expect(await poll(async () => values.shift(), QUICK)).toBe('ready');
  expect(await poll(async () => false, { ...QUICK, timeoutMs: 10 })).toBeUndefined();
  await expect(poll(() => Promise.reject(new Error('broken')), QUICK)).rejects.toThrow('broken');
});

test('an abort ends a delay', async () => {
  const abort = new AbortController();
  const polling = poll(async () => false, { firstDelayMs: 3_600_000, maxDelayMs: 3_600_000, signal: abort.signal });
  await new Promise(setImmediate);
  abort.abort(new Error('stop'));
  await expect(polling).rejects.toThrow('stop');
});
