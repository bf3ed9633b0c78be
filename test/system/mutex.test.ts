import { expect, test } from 'vitest';
import { KeyedMutex, Mutex } from '../../src/system/mutex.ts';

/** A task that runs until `finish` is called. */
function held() {
  let finish;
  const done = new Promise((resolve) => (finish = resolve));
  return { task: () => done, finish };
}

test('tasks run one at a time, in order, and a failure releases the mutex', async () => {
  const mutex = new Mutex();
  const trace = [];
  const task = (name) => async () => {
    trace.push(`+${name}`);
    await new Promise(setImmediate);
    trace.push(`-${name}`);
    if (name === 'b') throw new Error('b failed');
    return name;
  };
  const results = await Promise.all(['a', 'b', 'c'].map((name) => mutex.run(task(name)).catch((e) => e.message)));
  expect(results).toEqual(['a', 'b failed', 'c']);
  expect(trace.join(' ')).toBe('+a -a +b -b +c -c');
});

test('an abort ends a wait at once, but not a task that has started', async () => {
  const mutex = new Mutex();
  const abort = new AbortController();
  const first = held();
  const trace = [];
  const running = mutex.run(first.task, abort.signal);
  const waiting = mutex.run(() => trace.push('aborted'), abort.signal);
  const later = mutex.run(() => trace.push('later'));
  await new Promise(setImmediate);

  abort.abort(new Error('stop'));
  await expect(waiting).rejects.toThrow('stop');
  await expect(mutex.run(() => trace.push('too late'), abort.signal)).rejects.toThrow('stop');
  expect(trace).toEqual([]);

  first.finish('done');
  await later;
  expect([await running, trace]).toEqual(['done', ['later']]);
});

test('a keyed mutex holds back only tasks with the same key, even after a waiter has aborted', async () => {
  const mutex = new KeyedMutex();
  const first = held();
  const trace = [];
  void mutex.run('a', first.task);
  await expect(mutex.run('a', () => {}, AbortSignal.abort(new Error('stop')))).rejects.toThrow('stop');
  const second = mutex.run('a', () => trace.push('a'));
  await mutex.run('b', () => trace.push('b'));
  first.finish();
  await second;
  expect(trace).toEqual(['b', 'a']);
});
