import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blueprint, pidsOf, server } from '../../deploy/support.ts';
import { billet } from '../../support/billet.ts';
import { httpText, kill, newHome } from '../../support/home.ts';
import { newHosts, tracesOn } from './support.ts';

const SLOWLY = { interval: 500 };

test('a partition makes a host lost, holds up no other, and restarts nothing', async () => {
  const { hosts, location } = await newHosts({}, {});
  const home = newHome(blueprint({ web: server({ units: 2 }) }));
  await home.ok('deploy', 'app.yaml', '--location', location());
  const before = await home.units();

  await hosts[1].partition();
  await expect
    .poll(async () => (await home.status()).machines[1], SLOWLY)
    .toMatchObject({ state: 'lost', message: expect.stringContaining(`cannot reach ${hosts[1].address}`) });
  expect(await home.units()).toMatchObject({ 'web/0': { state: 'ready' }, 'web/1': { state: 'lost' } });
  await home.ok('exec', 'web/0', '--', 'true');

  await hosts[1].heal();
  await expect.poll(home.units, SLOWLY).toEqual(before);
  expect(await httpText(before['web/1'])).toBe('web/1');

  // Nor does the death of the controller, which takes its connections with it.
  await kill(await home.controllerPid());
  await expect.poll(() => hosts[0].run('ss -Htn state established sport = :22')).toBe('');
  await expect.poll(async () => pidsOf(await home.units()), SLOWLY).toEqual(pidsOf(before));
});

test('destroy names the host that it cannot reach; with --force, audit lists it until it is back', async () => {
  const { hosts, location } = await newHosts({}, {});
  const { address } = hosts[1];
  const home = newHome(blueprint({ web: server({ units: 2 }) }));
  await home.ok('deploy', 'app.yaml', '--location', location());
  const unit = await home.unit('web/1');
  await home.ok('controller', 'stop');
  await hosts[1].partition();

  expect(await home.run('destroy', 'app', '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`cannot reach ${address}`),
  });
  expect(Object.keys((await home.status()).machines)).toEqual(['1']);
  expect(await tracesOn(hosts[0])).toEqual([]);

  expect((await home.ok('destroy', 'app', '--yes', '--force')).stderr).toContain('abandoned machine 1');
  expect(await home.json('list')).toEqual([]);
  expect(await home.json('audit')).toMatchObject([{ kind: 'abandoned', deployment: 'app', place: address }]);

  await hosts[1].heal();
  await expect.poll(() => httpText(unit)).toBe('web/1');
  await home.ok('controller', 'stop');
  await expect.poll(() => home.json('audit'), SLOWLY).toEqual([]);
  expect(await tracesOn(hosts[1])).toEqual([]);
});

test('cancel gives back a host on which nothing has started', async () => {
  const { hosts, location } = await newHosts({ node: false });
  await hosts[0].run(`
    printf '#!/bin/sh\\ntouch /run/asked\\nuntil [ -e /run/open ]; do sleep 0.1; done\\nexec /usr/bin/head "$@"\\n' >/usr/local/bin/head
    chmod +x /usr/local/bin/head`);
  const home = newHome(blueprint({ web: server() }));
  const { operation } = await home.json('deploy', 'app.yaml', '--location', location(), '--detach');
  await expect.poll(() => existsSync(hosts[0].path('/run/asked'))).toBe(true);
  await home.ok('cancel', operation);
  await hosts[0].run('touch /run/open');
  await expect.poll(async () => (await home.status()).machines, SLOWLY).toEqual({});
  await expect.poll(() => tracesOn(hosts[0])).toEqual([]);
});

test('a key in an SSH agent is forwarded by each command, and status says when it is missing', async () => {
  const { network, location } = await newHosts({});
  const home = newHome(blueprint({ web: {} }, { location: location() }));
  const SSH_AUTH_SOCK = join(home.directory, 'agent.socket');
  const agent = spawn('ssh-agent', ['-D', '-a', SSH_AUTH_SOCK]);
  onTestFinished(() => agent.kill());
  await expect.poll(() => existsSync(SSH_AUTH_SOCK)).toBe(true);
  execFileSync('ssh-add', ['-q', network.identity], { env: { SSH_AUTH_SOCK } });
  renameSync(network.identity, `${network.identity}.away`);
  const withAgent = (...args) => billet(args, { cwd: home.directory, env: { BILLET_HOME: home.path, SSH_AUTH_SOCK } });

  expect(await withAgent('deploy', 'app.yaml')).toMatchObject({ code: 0 });
  await home.ok('controller', 'stop');
  await expect
    .poll(() => home.unit('web/0'), SLOWLY)
    .toMatchObject({ state: 'lost', message: expect.stringContaining('SSH_AUTH_SOCK') });
  await withAgent('status');
  await expect.poll(() => home.unit('web/0'), SLOWLY).toMatchObject({ state: 'ready' });
  for (const file of ['billet.db', 'billet.db-wal', 'log'])
    expect(readFileSync(join(home.path, 'controller', file), 'latin1')).not.toContain(SSH_AUTH_SOCK);
  expect(await withAgent('destroy', 'app', '--yes')).toMatchObject({ code: 0 });
});

test('each host that cannot be used is named, with the cause', async () => {
  const { network, hosts } = await newHosts({}, {}, {}, {}, {});
  const [good, changed, strict, locked, barred] = hosts.map(({ address }) => address);
  execFileSync('ssh', ['-q', '-oStrictHostKeyChecking=accept-new', changed, 'true']);
  await hosts[1].run("cd /etc/ssh; rm ssh_host_*; ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key");
  await hosts[3].run("sed -i 's|/share/authorized_keys|none|' /etc/ssh/sshd_config");
  await Promise.all([hosts[1].reboot(), hosts[3].reboot()]);
  await hosts[4].run('usermod -s /usr/sbin/nologin plain');
  network.configureSsh(`Host ${changed}\n StrictHostKeyChecking no\nHost ${strict}\n StrictHostKeyChecking yes`);
  const pool = [
    changed,
    strict,
    locked,
    { address: barred, user: 'plain' },
    'nowhere.invalid',
    { address: good, port: 2222 },
    good,
  ];
  const home = newHome(blueprint({ web: { units: 2 } }, { location: { type: 'ssh', hosts: pool } }));

  const { code, stderr } = await home.run('deploy', 'app.yaml');
  expect(code).toBe(1);
  for (const line of [
    `${changed} cannot be reached: its host key has changed; if you know why, delete line 1 of ${network.knownHosts}`,
    `${strict} cannot be reached: its host key is unknown`,
    `${locked} cannot be reached: it refused the login as root`,
    `${barred} cannot be reached: This account is currently not available`,
    'nowhere.invalid cannot be reached: its name is unknown',
    `${good}:2222 cannot be reached: port 2222: Connection refused`,
  ])
    expect(stderr).toContain(line);
  execFileSync('ssh-keygen', ['-F', good, '-f', network.knownHosts]);

  home.write(blueprint({ web: {} }, { location: { type: 'ssh', hosts: pool } }));
  expect((await home.ok('deploy', 'app.yaml')).stderr).toContain(`warning: ${locked} is passed over`);
});

test('a full disk is named, and the next deploy works once there is room', async () => {
  const { hosts, location } = await newHosts({});
  const [host] = hosts;
  await host.run('mkdir /var/lib/billet; mount -t tmpfs -o size=4k tmpfs /var/lib/billet; echo >/var/lib/billet/other');
  const files = blueprint({ web: { resources: [{ file: 'big', source: 'big' }] } }, { location: location() });
  const home = newHome({ ...files, big: Buffer.alloc(8 << 20) });
  // There is no room for the claim, then for the agent, then for the file.
  for (const size of ['64k', '6m', '64m']) {
    expect((await home.run('deploy', 'app.yaml')).stderr).toMatch(
      new RegExp(`(${host.address}|on ${host.name}).*no space left`, 'i'),
    );
    await host.run(`mount -o remount,size=${size} /var/lib/billet`);
  }
  await home.ok('deploy', 'app.yaml');
});

test("a forced destroy ends, and spares what is mounted in a unit's directory", async () => {
  const { hosts, location } = await newHosts({});
  const home = newHome(blueprint({ web: {} }, { location: location() }));
  await home.ok('deploy', 'app.yaml');
  const { dir } = await home.unit('web/0');
  await hosts[0].run('mkdir /srv/data "$1"; echo kept >/srv/data/file; mount --bind /srv/data "$1"', `${dir}/data`);
  expect((await home.ok('destroy', 'app', '--yes', '--force')).stderr).toMatch(/abandoned machine 0.*is mounted at/);
  expect(await hosts[0].run('cat /srv/data/file')).toBe('kept\n');
});
