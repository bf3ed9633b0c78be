// Containers inside LXD machines, where billet sets LXD up itself.
import { expect, test } from 'vitest';
import { blueprint, server } from '../../deploy/support.ts';
import { newHome } from '../../support/home.ts';
import { reaches, sharedLxd } from './support.ts';

const lxd = sharedLxd();

test('LXD is installed on a host that lacks it, and its container is reached again after a reboot with no controller', async () => {
  const applications = { outer: server({ to: ['0'] }), inner: server({ to: ['lxd:1'] }) };
  const home = newHome(blueprint(applications, { location: lxd.location, machines: { 0: {}, 1: {} } }));
  await home.ok('deploy', 'app.yaml');
  expect(await reaches(home, 'outer/0', 'inner/0')).toBe(true);
  expect(await reaches(home, 'inner/0', 'outer/0')).toBe(true);

  const [{ machines }, { address }] = [await home.status(), await home.unit('inner/0')];
  await home.ok('controller', 'stop');
  await lxd.lxc('restart', '--force', '--all');
  const fetching = `/var/lib/billet/agent/node -e "fetch('http://${address}:8080').then((it) => it.text()).then(console.log)"`;
  await expect
    .poll(() => lxd.inside(machines[0].instance, `timeout 5 ${fetching} || :`), { interval: 1000, timeout: 240_000 })
    .toBe('inner/0\n');

  // A host that is deleted behind billet's back takes its container with it.
  await lxd.lxc('delete', '--force', machines[1].instance);
  await home.ok('destroy', 'app', '--yes');
  expect(await lxd.instances()).toEqual([]);
}, 600_000);
