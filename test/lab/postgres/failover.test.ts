import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blueprint, pidsOf, server as web } from '../../deploy/support.ts';
import { attempt, httpText } from '../../support/home.ts';
import { newHosts, tracesOn } from '../hosts/support.ts';
import { postgres } from './server.ts';
import { joined, logOf, SLOWLY, threeControllers } from './support.ts';

const server = postgres();

/** Notes each install and each start on its host. */
const noting = (port, install = 'true') =>
  web({
    ports: { http: port },
    hooks: { install: `echo install $BILLET_UNIT >>/tmp/notes; ${install}` },
    service: { start: 'echo start $BILLET_UNIT >>/tmp/notes; exec node server.cjs' },
  });

test.for(['SIGKILL', 'SIGSTOP'])(
  'after %s to the controller in charge, another finishes the deploy',
  async (signal, { annotate }) => {
    const { network, hosts } = await newHosts({}, {});
    const database = await server.database();
    const identity = join(network.share, '..', 'first-controller-only');
    renameSync(network.identity, identity);
    const location = { type: 'ssh', user: 'root', identity, hosts: hosts.map(({ address }) => address) };
    const [early, rest] = [
      { ...noting(8080), to: ['0', '1'] },
      { machines: { 0: {}, 1: {} }, location },
    ];
    const [a, b, c] = await threeControllers(database.url, blueprint({ early }, rest));
    onTestFinished(() => void attempt(() => process.kill(a.pid, 'SIGCONT')));
    await a.ok('deploy', 'app.yaml');
    const { 'early/0': zero, 'early/1': one } = pidsOf(await c.units());

    // The first is in charge, the second was asked, and the third is asked for the status.
    const slow = { ...noting(8081, 'until [ -e /share/open ]; do sleep 0.05; done'), to: ['0'] };
    const late = { ...noting(8082), to: ['1'], needs: { slow: 'required' } };
    b.write(blueprint({ early, slow, late }, { ...rest, relations: [['late:slow', 'slow:http']] }));
    const deploying = b.launch('deploy', 'app.yaml', '--json');
    await expect.poll(() => c.units(), SLOWLY).toMatchObject({ 'slow/0': { state: 'installing' } });

    // The others have neither the key nor the hosts' keys but from the store, and accept no new ones.
    for (const file of [identity, network.knownHosts]) rmSync(file);
    network.configureSsh(`Host ${network.subnet}.*\n  StrictHostKeyChecking yes`);
    const struck = Date.now();
    process.kill(a.pid, signal);
    writeFileSync(join(network.share, 'open'), '');

    expect(await deploying.done).toMatchObject({ code: 0 });
    const { operation } = JSON.parse(deploying.result.stdout);
    const { state, endedAt } = await c.json('operations', operation);
    // Seconds depend on the machine's load, so test/store/leases.test.ts holds the bound, on a clock of its own.
    await annotate(`the deploy ended ${(endedAt - struck) / 1000} s after ${signal}`);
    const after = await b.units();
    expect([state, pidsOf(after)]).toMatchObject(['done', { 'early/0': zero, 'early/1': one }]);
    expect(await httpText(after['late/0'])).toBe('late/0');
    expect([b.name, c.name]).toContain(await database.sql('select holder from leases'));

    // It still believes that late/0 is to be started.
    await b.ok('stop', 'late');
    if (signal === 'SIGSTOP') {
      process.kill(a.pid, 'SIGCONT');
      await expect.poll(() => logOf(a)).toContain('let go of a lease');
    }
    expect(await a.units()).toMatchObject({ 'early/0': { pid: zero }, 'late/0': { state: 'stopped' } });
    const notes = hosts.flatMap((host) => readFileSync(host.path('/tmp/notes'), 'utf8').trim().split('\n'));
    const units = ['early/0', 'early/1', 'late/0', 'slow/0'];
    expect(notes.sort()).toEqual(['install', 'start'].flatMap((step) => units.map((unit) => `${step} ${unit}`)));
    await a.ok('destroy', 'app', '--yes');
    await expect.poll(() => Promise.all(hosts.map(tracesOn)), SLOWLY).toEqual([[], []]);
  },
);

test('a host key that differs from the one another controller saw is refused, until a person accepts it', async () => {
  const { network, hosts, location } = await newHosts({});
  const home = await joined((await server.database()).url, blueprint({ idle: {} }));
  const plan = async () => {
    await home.ok('controller', 'stop');
    return home.run('plan', 'app.yaml', '--location', location());
  };
  const accepted = (await plan()).code;
  // As on a controller that has never logged in there.
  rmSync(network.knownHosts);
  await hosts[0].run('rm /etc/ssh/ssh_host_*; ssh-keygen -q -t ed25519 -N "" -f /etc/ssh/ssh_host_ed25519_key');
  await hosts[0].reboot();
  expect(await plan()).toMatchObject({ code: 1, stderr: expect.stringContaining('its host key has changed') });

  writeFileSync(
    network.knownHosts,
    `${hosts[0].address} ${await hosts[0].run('cat /etc/ssh/ssh_host_ed25519_key.pub')}`,
  );
  expect((await plan()).code).toBe(accepted);
  rmSync(network.knownHosts);
  expect((await plan()).code).toBe(accepted);
  expect(accepted).not.toBe(1);
});
