// To record a case: ONLY=NAME node test/cases/run-puppet.mjs --record test/cases/puppet-recorded -- puppet apply
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectedOf, runCase } from '../cases/puppet-case.mjs';
import { appliers, useApplyUmask } from '../support/apply.ts';
import { ROOT } from '../support/billet.ts';

const CASES = join(ROOT, 'test/cases/puppet-recorded');

const { inProcess, byCommand } = appliers();

useApplyUmask();

test.for(readdirSync(CASES))('evaluates as Puppet did: %s', async (name) => {
  const source = join(CASES, name);
  expect(await runCase(source, inProcess)).toEqual(expectedOf(source));
});

test.for(['erb', 'manifest-folder'])('the built command evaluates as Puppet did: %s', async (name) => {
  const source = join(CASES, name);
  expect(await runCase(source, byCommand)).toEqual(expectedOf(source));
});
