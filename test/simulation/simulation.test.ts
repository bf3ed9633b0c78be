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
const CUTS = [
  { safeguard: 'write-before-create', symptom: 'is in the cloud, and not on record', seed: 34 },
  { safeguard: 'tombstone', symptom: 'is in the cloud, and not on record', seed: 3 },
  { safeguard: 'fence', symptom: 'overwrote a change', seed: 3 },
  { safeguard: 'protection', symptom: 'without consent', seed: 51 },
  { safeguard: 'migration-hold', symptom: 'stopped under the migration', seed: 6 },
  { safeguard: 'migration', symptom: 'rolled back unasked', seed: 11 },
  { safeguard: 'stable-for', symptom: 'has not run for stable-for', seed: 4 },
  { safeguard: 'has-run', symptom: 'has never run', seed: 1 },
  { safeguard: 'catch-up', symptom: 'with no operation', seed: 33 },
  { safeguard: 'batch', symptom: 'down already', seed: 33 },
  { safeguard: 'rollout-end', symptom: 'rollout has not ended', seed: 3 },
];

/** Runs histories from a seed until one fails with the symptom, and gives that one's trace. */
async function search(program: string[], { safeguard, symptom }, from: number): Promise<string> {
  const range = ['--from', String(from), '--count', String(SEARCH_LIMIT)];
  const { code, output } = await node(
    SHORT_RUN,
    ...program,
    '--without',
    safeguard,
    '--until',
    symptom,
    ...range,
    '--trace',
  );
  expect(code).toBe(1);
  return lastHistory(output);
}

test.for(CUTS)('without the safeguard $safeguard a history fails', { timeout: 600_000 }, (cut) =>
  withSimulation(cut.safeguard, async (program: string[]) => {
    expect(/FAILED: (.*)/.exec(await search(program, cut, cut.seed))?.[1]).toContain(cut.symptom);
  }),
);

test('the seed that a failure prints replays it exactly', { timeout: 600_000 }, () => {
  const [cut] = CUTS;
  return withSimulation(cut.safeguard, async (program: string[]) => {
    // The search starts a seed early, so that the replay also shows that a history leaves nothing to the next.
    const history = await search(program, cut, cut.seed - 1);
    const [, flags = ''] = /npm run simulate -- (.*)/.exec(history) ?? [];
    expect(lastHistory((await node(SHORT_RUN, ...program, ...flags.split(' '))).output)).toBe(history);
  });
});
