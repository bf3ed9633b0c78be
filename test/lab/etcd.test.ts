import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { newHome } from '../support/home.ts';
import { steadyTraffic } from './traffic.ts';

const EXAMPLE = join(ROOT, 'examples/etcd');

function listens({ address, ports }) {
  const socket = connect(ports.client, address);
  return once(socket, 'connect').then(
    () => socket.destroy(),
    () => false,
  );
}

async function call({ address, ports }, path, body = {}) {
  const options = {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { connection: 'close' },
    signal: AbortSignal.timeout(2000),
  };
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

  // All three are tried in one instant, since a slow answer could span the restarts of two.
  const traffic = steadyTraffic(
    async () => {
      const listening = (await Promise.all(members.map(listens))).filter(Boolean).length;
      if (listening < 2) throw new Error('two members are down at once');
      return listening;
    },
    { rest: 10 },
  );
  // A leader that is handing over drops proposals, so a client tries again, through the next member.
  let rounds = 0;
  let tries = 0;
  const writes = steadyTraffic(
    async () => {
      const key = btoa(`round ${++rounds}`);
      await expect.poll(() => call(members[tries++ % 3], 'kv/put', { key, value: key })).toBeDefined();
    },
    { rest: 50 },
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

  await writes.through(traffic.stop);
  await writes.stop();
  const everything = { key: btoa('round'), range_end: btoa('s'), count_only: true };
  for (const member of members)
    await expect.poll(() => call(member, 'kv/range', everything)).toMatchObject({ count: `${rounds}` });
});
