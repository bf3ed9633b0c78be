// Containers on SSH hosts, through the built command.
import { expect, test } from 'vitest';
import { BUNDLE, blueprint, server } from '../../deploy/support.ts';
import { newHome } from '../../support/home.ts';
import { newHosts } from '../hosts/support.ts';
import { IMAGE, lxdOn, reaches, startLxd } from './support.ts';

const locationOf = (hosts, user = 'root') => ({
  type: 'ssh',
  user,
  hosts: hosts.map(({ address }) => ({ address })),
  'container-image': IMAGE,
});

async function expectClean(host) {
  expect(await host.run('ip -o link; ip route; ls /var/lib')).not.toMatch(/billet[bt]/);
}

test('foo and bar share real containers on two hosts, and foo comes back to them', async () => {
  const { hosts } = await newHosts({}, {});
  await Promise.all(hosts.map(startLxd));
  const home = newHome({ 'bundle.yaml': BUNDLE, 'hosts.yaml': JSON.stringify(locationOf(hosts)) });
  const places = async () =>
    Object.entries(await home.units()).map(([name, { machine, state }]) => `${name} ${machine} ${state}`);
  const containers = () => Promise.all(hosts.map((host) => lxdOn(host).instances()));
  const others = ['bar/0 0/lxd/0 ready', 'bar/1 1/lxd/0 ready', 'base/0 0 ready', 'base/1 1 ready'];
  await home.ok('deploy', 'bundle.yaml', '--location', 'hosts.yaml');
  expect(await places()).toEqual([...others, 'foo/0 0/lxd/0 ready', 'foo/1 1/lxd/0 ready']);
  const made = await containers();
  expect(made.map((names) => names.length)).toEqual([1, 1]);
  expect(made.flat()).toContain((await home.ok('ssh', 'foo/1', '--', 'hostname')).stdout.trim());

  await home.ok('remove-application', 'foo', '--yes');
  await home.ok('deploy', 'bundle.yaml');
  expect(await places()).toEqual([...others, 'foo/2 0/lxd/0 ready', 'foo/3 1/lxd/0 ready']);
  expect(await containers()).toEqual(made);
  await home.ok('audit');

  const other = newHome({ 'bundle.yaml': BUNDLE, 'hosts.yaml': JSON.stringify(locationOf(hosts)) });
  const { stderr } = await other.ok('plan', 'bundle.yaml', '--location', 'hosts.yaml', '--take-over');
  for (const name of made.flat()) expect(stderr).toContain(`Its containers keep running: ${name};`);

  await home.ok('destroy', 'bundle', '--yes');
  expect(await containers()).toEqual([[], []]);
  await Promise.all(hosts.map(expectClean));
});

test('units reach containers on other hosts, also from a host that is added later and after a reboot', async () => {
  const { hosts } = await newHosts({}, {}, {});
  await Promise.all(hosts.slice(0, 2).map(startLxd));
  const applications = { web: server({ units: 2, to: ['lxd:0', 'lxd:1'] }) };
  const rest = { location: locationOf(hosts, 'admin'), machines: { 0: {}, 1: {} } };
  const home = newHome(blueprint(applications, rest));
  await home.ok('deploy', 'app.yaml');
  expect([await reaches(home, 'web/0', 'web/1'), await reaches(home, 'web/1', 'web/0')]).toEqual([true, true]);

  home.write(blueprint({ ...applications, late: server() }, rest));
  await home.ok('deploy', 'app.yaml');
  expect([await reaches(home, 'late/0', 'web/0'), await reaches(home, 'web/1', 'late/0')]).toEqual([true, true]);

  // With no systemd there, it is the controller that raises the tunnel again.
  await hosts[2].halt();
  await hosts[2].boot();
  await expect.poll(() => reaches(home, 'late/0', 'web/1'), { interval: 1000 }).toBe(true);

  await home.ok('remove-application', 'late', '--yes');
  await expectClean(hosts[2]);
  await expect.poll(() => hosts[0].run('bridge fdb')).not.toContain(`dst ${hosts[2].address} `);
  expect(await reaches(home, 'web/0', 'web/1')).toBe(true);
  await home.ok('destroy', 'app', '--yes');
  await Promise.all(hosts.map(expectClean));
});

test('a host that was abandoned loses its tunnel once it is back', async () => {
  const { hosts } = await newHosts({}, {});
  await startLxd(hosts[0]);
  const rest = { location: locationOf(hosts), machines: { 0: {}, 1: {} } };
  const home = newHome(blueprint({ inner: { to: ['lxd:0'] }, outer: { to: ['1'] } }, rest));
  await home.ok('deploy', 'app.yaml');
  expect(await hosts[1].run('ip -o link')).toContain('billett');
  await home.ok('controller', 'stop');
  await hosts[1].partition();
  await home.ok('destroy', 'app', '--yes', '--force');

  await hosts[1].heal();
  await home.ok('controller', 'stop');
  await expect.poll(() => home.json('audit'), { interval: 500 }).toEqual([]);
  await Promise.all(hosts.map(expectClean));
});

test('a container or virtual machine that a host cannot have is an error that says why, and is easy to destroy', async () => {
  const { hosts } = await newHosts({});
  async function expectRefusal(user, to, reason) {
    const home = newHome(blueprint({ web: { to: [to] } }, { location: locationOf(hosts, user) }));
    expect(await home.run('deploy', 'app.yaml')).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
    await home.ok('destroy', 'app', '--yes');
  }
  await expectRefusal('plain', 'lxd:new', `cannot set up LXD on ${hosts[0].address}: that needs root`);
  await expectRefusal('root', 'lxd:new', /cannot set up LXD on .*no systemd/);
  await startLxd(hosts[0]);
  await expectRefusal('root', 'kvm:new', /LXD says: .*(virtual-machine|KVM)/);
  await expectClean(hosts[0]);
});
