import { expect, test } from 'vitest';
import { newCharmHome } from '../../charms/support.ts';
import { follow, glance, linkTo, open, section, textOf, UNHURRIED, visit } from './support.ts';

test('shows what a blocked charm asks for, with its leader, its version and its subordinate', async () => {
  const home = newCharmHome();
  home.charm('wiki', { on: { start: 'application-version-set 14.2; status-set blocked "needs a licence"' } });
  home.charm('watch', { subordinate: true, requires: { host: { interface: 'juju-info', scope: 'container' } } });
  home.bundle({ wiki: {}, watch: { num_units: 0 } }, [['watch:host', 'wiki:juju-info']]);
  await home.ok('deploy', 'bundle.yaml', '--name', 'charmed', '--detach');
  const page = await open(await linkTo(home));

  await follow(page.getByRole('main'), 'charmed');
  await textOf(section(page, 'Needs attention')).toContain('wiki/0 waiting needs a licence');
  await visit(page, '/deployments/charmed/applications/watch');
  await textOf(section(page, 'Units')).toContain('watch/0 leader ready');
  await expect.poll(() => page.locator('main .button').allInnerTexts(), UNHURRIED).toEqual(['Restart', 'Stop']);
  await glance(page, 'subordinate');
  await follow(section(page, 'Units'), 'watch/0');
  await follow(page.locator('.details'), 'wiki/0');
  await textOf(page.locator('.details')).toContain('Leader Yes Version 14.2');
});
