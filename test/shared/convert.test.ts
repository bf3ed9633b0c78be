import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { billet, ROOT, scratch } from '../support/billet.ts';

const DIRECTORY = join(ROOT, '../shared/public/juju');
const [, ...rows] = readFileSync(join(DIRECTORY, 'expected.tsv'), 'utf8').trim().split('\n');
const machineBundles = rows
  .map((row) => row.split('\t'))
  .flatMap(([file, , , machines]) => (machines === '0' ? [] : [file]));

test.each(machineBundles)('%s plans the same once converted', async (file) => {
  const cwd = scratch({ 'empty.json': '{}' });
  const { stdout, stderr } = await billet(['convert', join(DIRECTORY, file)]);
  writeFileSync(join(cwd, 'converted.yaml'), stdout);
  const plan = async (path) =>
    JSON.parse((await billet(['plan', path, '--against', 'empty.json', '--json'], { cwd })).stdout);
  const { deployment, changes } = await plan(join(DIRECTORY, file));
  const kept = changes.filter(({ endpoints }) => !stderr.includes(`[${endpoints?.join(', ')}] is left out`));
  expect(await plan('converted.yaml')).toMatchObject({ deployment, changes: kept });
});
