// What a root agent puts on the machine for a charm.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { newCharmHome } from '../charms/support.ts';

test("a charm that holds charmhelpers finds a stub of Juju's agent, which goes with its unit", async () => {
  expect(process.env.BILLET_LAB).toBe('sealed');
  const home = newCharmHome();
  home.charm('web', { on: { 'start|remove': 'note $(/var/lib/juju/tools/machine-*/jujud version)' } });
  home.write({ 'web/charmhelpers/__init__.py': '' });
  home.bundle({ web: {} });
  await home.ok('deploy', 'bundle.yaml');
  await home.ok('destroy', 'bundle', '--yes');
  expect(home.journal('web/0').slice(-5)).toEqual(['start', '3.6.0', 'stop', 'remove', '3.6.0']);
  expect(existsSync('/var/lib/juju')).toBe(false);
});
