// Published Juju bundles, planned against an empty model.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { billet, ROOT, scratch } from '../support/billet.ts';

const BUNDLES = join(ROOT, '../shared/public/juju');
const rows = readFileSync(join(BUNDLES, 'expected.tsv'), 'utf8')
  .trim()
  .split('\n')
  .slice(1)
  .map((line) => {
    const [file, ...counts] = line.split('\t');
    const [applications, units, machines, containers, relations] = counts.map(Number);
    return [file, { applications, units, machines, containers, relations }];
  });

function planFresh(file) {
  const status = join(scratch({ 'empty.json': '{}' }), 'empty.json');
  return billet(['plan', join(BUNDLES, file), '--against', status, '--json']);
}

test.each(rows.filter(([, { machines }]) => machines > 0))('%s plans to its counts', async (file, expected) => {
  const { code, stdout, stderr } = await planFresh(file);
  expect(code, stderr).toBe(0);
  const counts = { applications: 0, units: 0, machines: 0, containers: 0, relations: 0 };
  for (const { kind, machine } of JSON.parse(stdout).changes) {
    counts[kind === 'add-machine' && machine.includes('/') ? 'containers' : `${kind.replace('add-', '')}s`]++;
  }
  expect(counts).toEqual(expected);
});

test.each(rows.filter(([, { machines }]) => machines === 0))('%s is refused as a Kubernetes bundle', async (file) => {
  expect(await planFresh(file)).toMatchObject({ code: 1, stderr: expect.stringContaining('Kubernetes') });
});
