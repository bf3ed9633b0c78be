import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { newHome } from '../support/home.ts';
import { steadyTraffic } from './traffic.ts';

const EXAMPLE = join(ROOT, 'examples/etcd');

async function call({ address, ports }, path, body = {}) {
  const options = { method: 'POST', body: JSON.stringify(body), headers: { connection: 'close' } };
  const response = await fetch(`http://${address}:${ports.client}/v3/${path}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

test('three members form one cluster, which keeps its quorum through a change and a rollback', async () => {
  const home = newHome();
  await home.ok('deploy', EXAMPLE);
  const members = Object.values(await home.units());
  const { stdout } = await home.ok('exec', 'etcd/0', '--', 'etcdctl', 'member', 'list');
  for (const [slot, { address }] of members.entries())
    expect(stdout).toContain(`started, member${slot}, http://${address}:2380`);

  // Each round writes through every member at once. Fewer than two answers would be a lost quorum.
  let rounds = 0;
  const traffic = steadyTraffic(
    async () => {
      const key = btoa(`round ${++rounds}`);
      // A leader that is handing over drops proposals, so a client tries again for as long as the member listens.
      const write = async (member, tries = 5) =>
        call(member, 'kv/put', { key, value: key }).catch(async (error) => {
          if (tries === 1 || error.cause) throw error;
          return write(member, tries - 1);
        });
      const outcomes = await Promise.allSettled(members.map((member) => write(member)));
      const refusals = outcomes.flatMap(({ reason }) => reason?.cause?.message ?? reason?.message ?? []);
      if (refusals.length > 1) throw new Error(refusals.join('; '));
      return members.length - refusals.length;
    },
    { rest: 20 },
  );

  const { answers, after } = await traffic.through(() => home.ok('deploy', EXAMPLE, '--input', 'snapshot_count=5000'));
  expect(new Set(answers)).toEqual(new Set([2, 3]));
  expect(new Set(after)).toEqual(new Set([3]));
  const changed = Object.values(await home.units());
  expect(changed.filter(({ pid }, slot) => pid === members[slot].pid)).toEqual([]);

  await traffic.through(async () => {
    home.write({ 'bad.yaml': 'applications: { etcd: { env: { ETCD_HEARTBEAT_INTERVAL: never } } }' });
    expect((await home.run('deploy', EXAMPLE, '--overlay', 'bad.yaml')).stderr).toContain('rolled back to revision 2');
  });

  await traffic.stop();
  const everything = { key: btoa('round'), range_end: btoa('s'), count_only: true };
  for (const member of members) expect((await call(member, 'kv/range', everything)).count).toBe(`${rounds}`);
});
