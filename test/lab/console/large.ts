import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { newHome } from '../../support/home.ts';
import { largeBlueprint } from './large.mjs';
import { slowLxd } from './slow-lxd.mjs';
import { follow, glance, linkTo, open, section, textOf, UNHURRIED, visit } from './support.ts';

/** Drawn whole, the smallest of these views would have some 30,000. */
const MOST_ELEMENTS = 3000;

test('with 5,000 units it draws only what is in view, and answers input under a stream of events', async () => {
  const home = newHome();
  // Its units stay pending, also once billet has tired of waiting for this LXD.
  const socket = join(home.directory, 'lxd.socket');
  onTestFinished((await slowLxd(socket)).close);
  home.write({ 'large.yaml': largeBlueprint(socket) });
  await home.ok('deploy', 'large.yaml', '--detach');
  const page = await open(await linkTo(home));
  const isSmall = async () => expect(await page.locator('*').count()).toBeLessThan(MOST_ELEMENTS);
  const reaches = async (name, last) => {
    await isSmall();
    await textOf(section(page, name)).not.toMatch(last);
    await expect
      .poll(async () => {
        await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
        return (await section(page, name).innerText()).replace(/\s+/g, ' ');
      }, UNHURRIED)
      .toMatch(last);
    await isSmall();
  };

  await follow(page.getByRole('main'), 'large');
  await textOf(page.locator('.facts')).toContain('0 of 5,000 ready');
  await glance(page, 'large');
  await reaches('Machines', /Machine 499 /);
  await follow(page.getByRole('main'), 'Deploy revision 1');
  await textOf(section(page, 'Tasks')).toContain('machine 0');
  await reaches('Tasks', /unit worker\/499 /);
  await visit(page, '/deployments/large/units');
  await textOf(section(page, 'Units')).toContain('5,000 pending');
  await reaches('Units', /worker\/499 /);

  // Each turn changes 500 units. Keys are pressed as its first event arrives, and the rows must show both.
  await page.evaluate(() => {
    const events = new EventSource('/v1/events');
    window.unitEvents = 0;
    events.onmessage = ({ data }) => {
      window.unitEvents += JSON.parse(data).kind === 'unit';
    };
    return new Promise((resolve) => events.addEventListener('open', resolve));
  });
  await page.keyboard.press('/');
  const note = section(page, 'Units').locator('.note');
  for (const [verb, keys, shown] of [
    ['stop', 'web', '500 stopped'],
    ['start', '/', '500 pending'],
    ['stop', '49', '11 stopped'],
  ]) {
    const seen = await page.evaluate(() => window.unitEvents);
    const turn = home.ok(verb, 'web', '--detach');
    await page.waitForFunction((count) => window.unitEvents > count, seen, { polling: 20 });
    await page.keyboard.type(keys);
    await turn;
    await textOf(note).toBe(shown);
    await isSmall();
  }
  await page.getByRole('link', { name: 'web/499' }).press('Enter');
  await textOf(page.getByRole('main')).toContain('no agent answers for it');
  await glance(page, 'unit-pending');
});
