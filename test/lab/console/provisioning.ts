import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { newHome } from '../../support/home.ts';
import { sharedLxd } from '../lxd/support.ts';
import { slowLxd } from './slow-lxd.mjs';
import { badge, follow, glance, linkTo, open, press, section, textOf } from './support.ts';

describe('with real LXD', () => {
  const lxd = sharedLxd();

  test('a deployment destroyed while it is provisioning stays in view, with its machines, until they are gone', async () => {
    const home = newHome();
    const socket = join(home.directory, 'lxd.socket');
    const slow = await slowLxd(socket);
    onTestFinished(slow.close);
    // With an image that LXD lacks, so that its late answer costs no boot.
    const location = { ...lxd.location, socket, image: 'absent' };
    home.write({ 'slow.yaml': JSON.stringify({ name: 'slow', location, applications: { app: { units: 2 } } }) });
    const page = await open(await linkTo(home));
    await page.getByText('Nothing is deployed').waitFor();

    await home.ok('deploy', 'slow.yaml', '--detach');
    await follow(page.getByRole('main'), 'slow');
    await badge(page).toBe('deploying');
    await textOf(section(page, 'Machines')).toMatch(/Machine 0 provisioning.*app\/0 pending.*Machine 1 provisioning/);
    await glance(page, 'provisioning');

    await press(page, 'Destroy');
    const dialog = page.getByRole('dialog');
    expect(await dialog.getByRole('button', { name: 'Destroy' }).isDisabled()).toBe(true);
    await page.keyboard.type('slow');
    await page.keyboard.press('Enter');
    await textOf(page.getByRole('main')).toContain('2 machines still to be released');
    const staysInView = async () => {
      await badge(page).toBe('destroying');
      await textOf(section(page, 'Machines')).toMatch(/Machine 0 releasing.*Machine 1 releasing/);
      await page.getByRole('link', { name: 'slow destroying' }).waitFor();
    };
    await staysInView();
    await page.reload();
    await staysInView();
    await glance(page, 'destroying');

    slow.answerFrom(lxd.location.socket);
    await page.getByText('slow has been destroyed').waitFor();
    await textOf(page.getByRole('navigation', { name: 'Main' })).not.toContain('slow');
    expect(await home.json('list')).toEqual([]);
    await glance(page, 'destroyed');
  });
});
