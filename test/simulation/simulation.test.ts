import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const RUN = fileURLToPath(new URL('run.mjs', import.meta.url));

function simulate(...flags: string[]): Promise<{ code: number; output: string }> {
  return new Promise((resolve) => {
    execFile(process.execPath, [RUN, ...flags], { maxBuffer: 1 << 28 }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, output: stdout + stderr }),
    );
  });
}

const countOf = (what: string, output: string) => Number(new RegExp(`\\b${what}: (\\d+)`).exec(output)?.[1] ?? 0);
const lastHistory = (output: string) => output.slice(output.lastIndexOf('history --seed')).split('\n\n')[0];

test('a batch of histories keeps every promise, through every kind of fault', async () => {
  const { code, output } = await simulate('--count', '50');
  expect(output).toMatch(/^50 passed, 0 failed$/m);
  expect(code).toBe(0);
  const faults = ['crash', 'freeze', 'lateRequest', 'lostReply', 'lateReply', 'lag', 'throttle', 'partition'];
  const commands = ['deploy', 'remove-unit', 'cancel', 'destroy', 'migration', 'consent'];
  expect([...faults, ...commands].filter((what) => countOf(what, output) === 0)).toEqual([]);
}, 600_000);

test('a deploy, a rollout and a destroy survive a crash at each commit and each call to the cloud', async () => {
  const { code, output } = await simulate('--crashes', 'forgetful');
  expect(output).toMatch(/ passed, 0 failed$/m);
  expect(code).toBe(0);
  expect(countOf('crash', output)).toBeGreaterThan(50);
}, 600_000);

test.each([
  ['write-before-create', 'is in the cloud, and not on record'],
  ['tombstone', 'is in the cloud, and not on record'],
  ['fence', 'overwrote a change'],
  ['protection', 'without consent'],
  ['migration', 'rolled back unasked'],
])(
  'without the %s a history fails, and its seed replays it exactly',
  async (safeguard, symptom) => {
    const search = await simulate('--without', safeguard, '--until', symptom, '--count', '2000', '--trace');
    expect(search.code).toBe(1);
    const history = lastHistory(search.output);
    const [, failure, flags] = /FAILED: (.*)\n.*npm run simulate -- (.*)/.exec(history) ?? [];
    expect(failure).toContain(symptom);
    expect(lastHistory((await simulate(...flags.split(' '))).output)).toBe(history);
  },
  600_000,
);
