import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

// Tests wait for conditions, so a time-out only ends one that is stuck.
const patience = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 60_000, interval: 100 } } };

/** The files that take longest, and then others that deploy. Vitest goes by size until it has times from an earlier run. */
const SLOW = [
  /\/(simulation|daemons)\.test\.ts$/,
  /\/test\/(changes|deploy|released|supervise)\/|\/(deploy|lifecycle|live|relations)\.test\.ts$/,
  /./,
];

/** Starts the slow files first, so that a run does not end with one of them and an idle core. */
class SlowFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => SLOW.findIndex((pattern) => pattern.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // More than the cores of a small machine, since a test of a deployment spends over half its time waiting.
    maxWorkers: 5,
    sequence: { sequencer: SlowFirst },
    projects: [
      {
        test: {
          name: 'default',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{lab,shared}/**'],
          // A worker loads src/ once, for all its files. So a test must undo what it patches, and cannot use vi.mock.
          isolate: false,
          restoreMocks: true,
          unstubEnvs: true,
          ...patience,
        },
      },
      {
        test: {
          name: 'lab',
          include: ['test/lab/**/*.test.ts'],
          env: { TEST_COMMANDS: 'fresh' },
          ...patience,
          testTimeout: 300_000,
        },
      },
      { test: { name: 'shared', include: ['test/shared/**/*.test.ts'], ...patience } },
    ],
  },
});
