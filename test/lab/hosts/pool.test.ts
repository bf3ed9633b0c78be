import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { expect, test } from 'vitest';
import { blueprint, server } from '../../deploy/support.ts';
import { httpText, newHome } from '../../support/home.ts';
import { newHosts, tracesOn } from './support.ts';

test('hosts go by what they have, to one deployment at a time unless shared, and the pool can grow', async () => {
  const { hosts } = await newHosts({}, {}, {});
  const [a, b, c] = hosts.map(({ address }) => address);
  await hosts[0].run("echo 'MemTotal: 512000 kB' >/run/meminfo; mount --bind /run/meminfo /proc/meminfo");
  const home = newHome();
  const deploy = (name, application, settings) => {
    home.write(blueprint({ web: application }, { name, location: { type: 'ssh', ...settings } }));
    return home.run('deploy', 'app.yaml');
  };
  const hostsOf = async (name) => Object.values((await home.status(name)).machines).map(({ host }) => host);

  expect((await deploy('one', { units: 3 }, { hosts: [a, b] })).stderr).toMatch(
    /of the location's 2 hosts.*add a host/,
  );
  expect((await deploy('one', { constraints: `cores=${cpus().length + 1}` }, { hosts: [a, b] })).stderr).toContain(
    '2 have too few cores',
  );
  expect(await home.json('list')).toEqual([]);
  expect(await deploy('one', { constraints: 'mem=1G' }, { hosts: [a, b] })).toMatchObject({ code: 0 });
  expect(await hostsOf('one')).toEqual([b]);
  expect((await home.run('add-unit', 'web')).stderr).toContain('1 has too little memory');

  expect((await deploy('one', {}, { hosts: [a, c] })).stderr).toContain(
    `cannot drop ${b} from the location: machine 0 is on it`,
  );
  const grown = { hosts: [a, b, { address: c, tags: ['ssd'], zone: 'far' }] };
  expect(await deploy('one', { units: 2, constraints: 'tags=ssd' }, grown)).toMatchObject({ code: 0 });
  expect(await hostsOf('one')).toEqual([b, c]);

  expect((await deploy('two', {}, { hosts: [b], shared: true })).stderr).toContain(`${b} is in use by "one"`);
  for (const name of ['two', 'three'])
    expect(await deploy(name, {}, { hosts: [a], shared: true })).toMatchObject({ code: 0 });
  await home.ok('destroy', 'two', '--yes');
  await home.ok('exec', '-d', 'three', 'web', '--', 'true');
  expect(await home.json('audit')).toEqual([]);
});

test("another controller's host is refused, and --take-over stops its services and keeps their files", async () => {
  const { hosts, location } = await newHosts({});
  const [first, second] = [1, 2].map((number) =>
    newHome(
      blueprint({ web: server({ resources: [{ file: 'owner', content: `${number}` }] }) }, { location: location() }),
    ),
  );
  await first.ok('deploy', 'app.yaml');
  const old = await first.unit('web/0');
  expect((await second.run('deploy', 'app.yaml')).stderr).toMatch(
    new RegExp(
      `${hosts[0].address} belongs to the deployment "app" of another controller.*Sharing a controller.*--take-over`,
    ),
  );
  expect(await httpText(old, '/owner')).toBe('1');

  expect((await second.ok('deploy', 'app.yaml', '--take-over')).stderr).toContain('is taken over from');
  expect(await httpText(old, '/owner')).toBe('2');
  expect(readFileSync(hosts[0].path(`${old.dir}/owner`), 'utf8')).toBe('1');
  await expect
    .poll(() => first.unit('web/0'))
    .toMatchObject({ state: 'lost', message: expect.stringContaining('taken over') });
  expect(await first.json('audit')).toMatchObject([{ kind: 'missing', machine: '0' }]);

  await first.ok('destroy', 'app', '--yes', '--force');
  expect(await httpText(old, '/owner')).toBe('2');
  await second.ok('destroy', 'app', '--yes');
  await expect.poll(() => tracesOn(hosts[0])).toEqual([]);
});

test('--take-over leaves a protected unit running, unless its data is given up', async () => {
  const { location } = await newHosts({});
  const [first, second] = [newHome(), newHome()];
  first.write(blueprint({ db: server({ protect: true }) }, { location: location() }));
  await first.ok('deploy', 'app.yaml');
  const db = await first.unit('db/0');
  // The host tells what is protected, whatever the new blueprint says.
  second.write(blueprint({ web: {} }, { location: location() }));
  await expect
    .poll(async () => (await second.ok('plan', 'app.yaml', '--take-over')).stderr)
    .toContain('a deploy would be refused');
  expect(await second.run('deploy', 'app.yaml', '--take-over')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot take over.*protected db\/0 of "app".*--delete-data/),
  });
  expect(await httpText(db)).toBe('db/0');

  await second.ok('deploy', 'app.yaml', '--take-over', '--delete-data');
  expect(await httpText(db)).toBeUndefined();
  await first.ok('destroy', 'app', '--yes', '--force', '--delete-data');
});

test('a dead host is abandoned by removing its machine and dropping it from the pool', async () => {
  const { hosts } = await newHosts({}, {});
  const [dead, spare] = hosts.map(({ address }) => address);
  const home = newHome(blueprint({ web: server() }));
  await home.ok('deploy', 'app.yaml', '--location', `ssh:root@${dead}`);
  await hosts[0].run('rm /etc/ssh/ssh_host_*; ssh-keygen -q -t ed25519 -N "" -f /etc/ssh/ssh_host_ed25519_key');
  await hosts[0].reboot();
  await home.ok('controller', 'stop');
  expect((await home.run('remove-machine', '0', '--force', '--yes')).stderr).toContain('its host key has changed');

  expect((await home.ok('deploy', 'app.yaml', '--location', `ssh:root@${spare}`)).stderr).toContain(
    'abandoned machine 0',
  );
  expect(await home.units()).toEqual({ 'web/1': expect.objectContaining({ state: 'ready', address: spare }) });
  expect(await home.json('audit')).toMatchObject([{ kind: 'abandoned', place: dead }]);
});

test('a host that was wiped is claimed again, unless another controller has taken it since', async () => {
  const { hosts, location } = await newHosts({});
  const [first, second] = [1, 2].map(() => newHome(blueprint({ web: {} }, { location: location() })));
  const wipe = async () => {
    await first.ok('controller', 'stop');
    await hosts[0].reboot();
    await hosts[0].run('rm -r /var/lib/billet');
  };
  await first.ok('deploy', 'app.yaml', '--take-over');
  await wipe();
  await first.ok('deploy', 'app.yaml');
  expect(await first.json('audit')).toEqual([]);

  await wipe();
  await second.ok('deploy', 'app.yaml');
  expect((await first.run('deploy', 'app.yaml')).stderr).toContain('of another controller');
  expect(await second.unit('web/0')).toMatchObject({ state: 'ready' });
  expect(await hosts[0].run('ls /var/lib/billet/machines')).toBe(`${(await second.status()).machines[0].instance}\n`);
});
