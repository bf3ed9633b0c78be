import { defineConfig } from 'vitest/config';

// Tests wait for conditions, so a time-out only ends one that is stuck.
const patience = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 60_000, interval: 25 } } };

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      { test: { name: 'default', include: ['test/**/*.test.ts'], exclude: ['test/{lab,shared}/**'], ...patience } },
      { test: { name: 'lab', include: ['test/lab/**/*.test.ts'], ...patience, testTimeout: 300_000 } },
      { test: { name: 'shared', include: ['test/shared/**/*.test.ts'], ...patience } },
    ],
  },
});
