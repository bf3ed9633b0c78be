import { execFile } from 'node:child_process';
import { expect, test } from 'vitest';
import { withSimulation } from './bundle.mjs';

function node(...args: string[]): Promise<{ code: number; output: string }> {
  return new Promise((resolve) => {
    execFile(process.execPath, args, { maxBuffer: 1 << 28 }, (error, stdout, stderr) =>
      resolve({ code: Number(error?.code ?? 0), output: stdout + stderr }),
    );
  });
}

/** A run of a few dozen histories ends before V8's optimising compiler has repaid its cost. */
const SHORT_RUN = '--no-opt';

const countOf = (what: string, output: string) => Number(new RegExp(`\\b${what}: (\\d+)`).exec(output)?.[1] ?? 0);
const lastHistory = (output: string) => output.slice(output.lastIndexOf('history --seed')).split('\n\n')[0] ?? '';

test('a batch of histories keeps every promise, through every kind of fault', async () => {
  const { code, output } = await withSimulation(undefined, (program: string[]) =>
    node(SHORT_RUN, ...program, '--count', '50'),
  );
  expect(output).toMatch(/^50 passed, 0 failed$/m);
  expect(code).toBe(0);
  const faults = ['crash', 'freeze', 'lateRequest', 'lostReply', 'lateReply', 'lag', 'throttle', 'partition'];
  const commands = ['deploy', 'remove-unit', 'cancel', 'destroy', 'migration', 'consent'];
  expect([...faults, ...commands].filter((what) => countOf(what, output) === 0)).toEqual([]);
}, 600_000);

test('a deploy, a rollout and a destroy survive a crash at each commit and each call to the cloud', async () => {
  const { code, output } = await withSimulation(undefined, (program: string[]) =>
    node(...program, '--crashes', 'forgetful'),
  );
  expect(output).toMatch(/ passed, 0 failed$/m);
  expect(code).toBe(0);
  expect(countOf('crash', output)).toBeGreaterThan(50);
}, 600_000);

/** How many histories are tried for each cut. A symptom usually shows within a few dozen. */
const SEARCH_LIMIT = 1500;

// `seed` showed the symptom when it was noted. If the controller has changed since, the search goes on from there,
// which only takes longer. `npm run simulate -- --without SAFEGUARD --until SYMPTOM` prints a seed to note.
test.for([
  { safeguard: 'write-before-create', symptom: 'is in the cloud, and not on record', seed: 20 },
  { safeguard: 'tombstone', symptom: 'is in the cloud, and not on record', seed: 3 },
  { safeguard: 'fence', symptom: 'overwrote a change', seed: 8 },
  { safeguard: 'protection', symptom: 'without consent', seed: 5 },
  { safeguard: 'migration-hold', symptom: 'stopped under the migration', seed: 215 },
  { safeguard: 'migration', symptom: 'rolled back unasked', seed: 57 },
])(
  'without the safeguard $safeguard a history fails, and its seed replays it exactly',
  { timeout: 600_000 },
  ({ safeguard, symptom, seed }) =>
    withSimulation(safeguard, async (program: string[]) => {
      const simulate = (...flags: string[]) => node(SHORT_RUN, ...program, ...flags);
      // The search starts a seed early, so that the replay also shows that a history leaves nothing to the next.
      const range = ['--from', String(seed - 1), '--count', String(SEARCH_LIMIT)];
      const search = await simulate('--without', safeguard, '--until', symptom, ...range, '--trace');
      expect(search.code).toBe(1);
      const history = lastHistory(search.output);
      const [, failure, flags = ''] = /FAILED: (.*)\n.*npm run simulate -- (.*)/.exec(history) ?? [];
      expect(failure).toContain(symptom);
      expect(lastHistory((await simulate(...flags.split(' '))).output)).toBe(history);
    }),
);
