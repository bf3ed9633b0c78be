// What docs/placement.md shows is what the built command prints.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { billet, ROOT, scratch } from '../support/billet.ts';

const PAGE = readFileSync(join(ROOT, 'docs/placement.md'), 'utf8');

function planned(name, blueprint, status) {
  const cwd = scratch({ [name]: blueprint, 'status.json': JSON.stringify(status) });
  return billet(['plan', name, '--against', 'status.json'], { cwd });
}

test('the plan that fixes a misplaced unit', async () => {
  const bundle = `
machines: {0: {}, 1: {}, 2: {}}
applications:
  compute: {charm: ubuntu, num_units: 3, to: [0, 1, 2]}
  ceilometer: {charm: ubuntu, num_units: 3, to: ["lxd:0", "lxd:1", "lxd:2"]}
`;
  const on = (name, first, machines) => ({
    units: Object.fromEntries(machines.map((machine, index) => [`${name}/${first + index}`, { machine }])),
  });
  const applications = {
    compute: on('compute', 0, ['0', '1', '12']),
    ceilometer: on('ceilometer', 1, ['1/lxd/0', '12/lxd/0', '1/lxd/1']),
  };
  const { stdout, stderr } = await planned('openstack.yaml', bundle, { applications });
  expect(PAGE).toContain(`status.json\n${stdout}${stderr}\`\`\``);
});

test('the refusal that counts what ruled each host out', async () => {
  const blueprint = `
location:
  type: ssh
  hosts:
    - { address: a.example, zone: a }
    - { address: b.example, zone: a }
    - { address: c.example, zone: a, tags: [ssd] }
    - { address: d.example, zone: a, tags: [ssd] }
    - { address: e.example, zone: b, tags: [ssd] }
applications:
  db: { units: 3, constraints: tags=ssd zones=a }
`;
  const [refusal] = PAGE.match(/^cannot place db.*$/m);
  expect(await planned('db.yaml', blueprint, {})).toMatchObject({ code: 1, stderr: expect.stringContaining(refusal) });
});
