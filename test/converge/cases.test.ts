import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { expectedOf, runCase } from '../cases/puppet-case.mjs';
import { appliers, useApplyUmask } from '../support/apply.ts';
import { ROOT } from '../support/billet.ts';

const CASES = join(ROOT, 'test/cases/puppet');
const NAMES = readdirSync(CASES);
const asPuppet = appliers('--forget-refreshes');

useApplyUmask();

test.concurrent.for(NAMES)('does what Puppet did: %s', async (name, { expect }) => {
  const source = join(CASES, name);
  expect(await runCase(source, asPuppet.inProcess)).toEqual(expectedOf(source));
});

// Between them, these have every flag and every exit code of the cases.
test.concurrent.for([
  'language-node-blocks',
  'module-hiera-lookup',
  'transaction-cycle',
  'transaction-failed-dependency-skips',
  'transaction-noop-flag',
  'transaction-refresh-lost-after-failure',
  'transaction-tag-filters',
])('the built command does what Puppet did: %s', async (name, { expect }) => {
  const source = join(CASES, name);
  expect(await runCase(source, asPuppet.byCommand)).toEqual(expectedOf(source));
});

const LOSE_A_REFRESH = ['service-commands-that-fail', 'transaction-refresh-lost-after-failure'];

test.concurrent.for(NAMES.filter((name) => /^(transaction|service)-/.test(name)))(
  'by default, departs from Puppet only where Puppet loses a refresh: %s',
  async (name, { expect }) => {
    const source = join(CASES, name);
    const steps = await runCase(source, appliers().inProcess);
    if (LOSE_A_REFRESH.includes(name)) expect(steps).not.toEqual(expectedOf(source));
    else expect(steps).toEqual(expectedOf(source));
  },
);
