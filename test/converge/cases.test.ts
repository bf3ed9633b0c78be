import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BILLET, ROOT } from '../support/billet.ts';

const CASES = join(ROOT, 'test/cases/puppet');

function replay(only, flags) {
  const command = ['sh', '-c', 'BILLET_HOME=$CASE_STATE exec "$@"', 'sh', process.execPath, BILLET, 'apply', ...flags];
  const env = { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR, ONLY: only };
  return new Promise((resolve) => {
    const args = [join(ROOT, 'test/cases/run-puppet.mjs'), CASES, '--', ...command];
    execFile(process.execPath, args, { env }, (_error, stdout, stderr) => resolve(stdout + stderr));
  });
}

test.concurrent.for(readdirSync(CASES))('does what Puppet did: %s', async (name, { expect }) => {
  expect(await replay(`^${name}$`, ['--forget-refreshes'])).toBe('1 passed, 0 failed\n');
});

test('by default, departs from Puppet only where Puppet loses a refresh', async () => {
  const outcome = await replay('^(transaction|service)-', []);
  expect([...outcome.matchAll(/^FAIL (\S+):/gm)].map(([, name]) => name)).toEqual([
    'service-commands-that-fail',
    'transaction-refresh-lost-after-failure',
  ]);
});
