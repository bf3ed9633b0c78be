import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { replay } from '../support/puppet-cases.ts';

const CASES = join(ROOT, 'test/cases/puppet');

test.concurrent.for(readdirSync(CASES))('does what Puppet did: %s', async (name, { expect }) => {
  expect(await replay(CASES, `^${name}$`, ['--forget-refreshes'])).toBe('1 passed, 0 failed\n');
});

test('by default, departs from Puppet only where Puppet loses a refresh', async () => {
  const outcome = await replay(CASES, '^(transaction|service)-', []);
  expect([...outcome.matchAll(/^FAIL (\S+):/gm)].map(([, name]) => name)).toEqual([
    'service-commands-that-fail',
    'transaction-refresh-lost-after-failure',
  ]);
});
