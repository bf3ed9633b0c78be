import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DataGuard } from '../../src/agent/workspace/data-guard.ts';
import { EARLIER_FORMS_KEPT } from '../../src/agent/workspace/secret-history.ts';
import { StepProcess } from '../../src/agent/workspace/step-process.ts';
import { openWorkspace } from '../../src/agent/workspace/workspace.ts';
import { run } from '../../src/system/processes/run.ts';
import { scratch } from '../support/billet.ts';

describe('a step that the next agent inherits', () => {
  /** Starts a step under an agent that never sees its end, and gives the next agent's view of it. */
  function inherit(command, timeout) {
    const stateDir = scratch();
    const step = { name: 'hook', version: 'one', timeout };
    const env = { PATH: process.env.PATH };
    void new StepProcess(stateDir).runOnce(step, (options) =>
      run(command, { ...options, env }).then(() => new Promise(() => {})),
    );
    return { step, next: new StepProcess(stateDir) };
  }
  const again = async () => ({ code: 'ran again' });

  test.each([
    ['succeeds', 'true', 0, { code: 0 }],
    ['fails', 'exit 3', 0, { code: 3 }],
    ['signals its own process group', "trap '' TERM; kill 0; echo on; exit 4", 0, { code: 4 }],
    ['is past its timeout', 'sleep 600', 1, { timedOut: true }],
    ['is killed with its recorder, as by a reboot', 'kill -9 0', 0, { code: 'ran again' }],
  ])('%s', async (_name, command, timeout, expected) => {
    const { step, next } = inherit(command, timeout);
    await next.awaitInherited();
    expect(await next.runOnce(step, again)).toMatchObject(expected);
    expect(await next.runOnce(step, again)).toEqual({ code: 'ran again' });
  });

  test.each([{ name: 'other' }, { version: 'two' }])('is no use for or after a step with %j', async (other) => {
    const { step, next } = inherit('true', 0);
    await next.awaitInherited();
    expect(await next.runOnce({ ...step, ...other }, again)).toEqual({ code: 'ran again' });
    expect(await next.runOnce(step, again)).toEqual({ code: 'ran again' });
  });
});

describe('a protected directory that is empty', () => {
  function guardOf(dir, stateDir) {
    const guard = new DataGuard({ id: 'a', name: 'db/0', dir }, stateDir);
    guard.set({ protected: true }, () => {});
    onTestFinished(() => guard.set(undefined, () => {}));
    return guard;
  }

  test.each([
    ['after it had data', ['data'], [], true],
    ["but for a new disk's lost+found", ['data'], ['lost+found'], true],
    ['and always was', [], [], false],
    ['after it had only a pidfile', ['db.pid'], [], false],
  ])('%s', (_name, before, after, isLoss) => {
    const [dir, stateDir] = [scratch(), scratch()];
    for (const name of before) writeFileSync(join(dir, name), '');
    const guard = guardOf(dir, stateDir);
    for (const name of before) rmSync(join(dir, name));
    for (const name of after) mkdirSync(join(dir, name));
    const expected = isLoss ? expect.stringContaining('has been emptied') : undefined;
    expect([guard.loss, guardOf(dir, stateDir).loss]).toEqual([expected, expected]);
    guard.acceptContents();
    expect(guard.loss).toBeUndefined();
  });
});

test('the next agent masks a rotated secret, up to a limit', () => {
  const stateDir = scratch();
  const open = () => openWorkspace({ id: 'a', name: 'web/0', dir: '' }, stateDir);
  open().hide(['first', 'constant']);
  open().hide(['second', 'constant']);
  expect(open().mask.apply('first second')).toBe('*** ***');

  open().hide(Array.from({ length: EARLIER_FORMS_KEPT }, (_, index) => `form-${index}`));
  open().hide(['last', 'constant']);
  expect(open().mask.apply('first form-0 constant last')).toBe('first *** *** ***');
  expect(readFileSync(join(stateDir, 'masked.json'), 'utf8')).not.toContain('first');
});
