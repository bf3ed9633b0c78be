import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectNothingLeft } from '../deploy/support.ts';
import { ROOT } from '../support/billet.ts';
import { httpText, isRunning, newHome } from '../support/home.ts';

const SHOP = join(ROOT, 'examples/shop/blueprint.yaml');

test('nginx, two application units and PostgreSQL serve a request, and leave nothing behind', async () => {
  const home = newHome();
  await home.ok('deploy', SHOP);
  const units = await home.units();
  const answers = [];
  for (const visit of [1, 2, 3, 4]) {
    answers.push(await httpText(units['front/0']));
    expect(answers.at(-1)).toMatch(new RegExp(`^Visit ${visit}, `));
  }
  expect(new Set(answers.map((answer) => /app\/\d/.exec(answer)[0]))).toEqual(new Set(['app/0', 'app/1']));
  const count = await home.ok('exec', 'db/0', '--', './pg', 'psql', '-XAt', '-c', 'SELECT count(*) FROM visits');
  expect(count.stdout).toBe('4\n');

  expect((await home.json('plan', SHOP)).changes).toEqual([]);
  await home.ok('deploy', SHOP);
  expect(await home.units()).toEqual(units);

  expect((await home.run('destroy', 'shop', '--yes')).stderr).toContain('--delete-data');
  await home.ok('destroy', 'shop', '--yes', '--delete-data');
  await expectNothingLeft(home);
  expect(Object.values(units).filter(({ pid, dir }) => isRunning(pid) || existsSync(dir))).toEqual([]);
});
