// To record a case: ONLY=NAME node test/cases/run-puppet.mjs --record test/cases/puppet-recorded -- puppet apply
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { replay } from '../support/puppet-cases.ts';

const CASES = join(ROOT, 'test/cases/puppet-recorded');

test.concurrent.for(readdirSync(CASES))('evaluates as Puppet did: %s', async (name, { expect }) => {
  expect(await replay(CASES, `^${name}$`, [])).toBe('1 passed, 0 failed\n');
});
