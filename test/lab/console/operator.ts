import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { httpText, kill, newHome } from '../../support/home.ts';
import { badge, follow, glance, linkTo, look, open, press, section, textOf, UNHURRIED, visit } from './support.ts';

const SHOP = readFileSync(new URL('shop.yaml', import.meta.url), 'utf8');

test('deploys a pasted blueprint, sees it ready, sees a killed service restart, and runs an action', async () => {
  const home = newHome();
  const page = await open(await linkTo(home));
  const dialog = page.getByRole('dialog');
  await page.getByText('Nothing is deployed').waitFor();
  expect(new URL(page.url()).hash).toBe('#/');
  await glance(page, 'empty');

  // An error is shown on its line, and there is no plan until it is mended.
  await follow(page, 'Deploy a blueprint');
  const editor = page.getByRole('textbox', { name: 'Blueprint' });
  await press(page, 'Start from an example');
  await textOf(section(page, 'Plan')).toContain('hello has 1 application, and no errors');
  await editor.fill(SHOP.replace('to: [0]', 'too: [0]'));
  await press(page, 'Line 17');
  await textOf(page.locator('.diagnosed')).toMatch(/^17 too: \[0\].*unknown key "too"/);
  expect(await page.getByRole('button', { name: 'Show the plan' }).isDisabled()).toBe(true);
  await look(page, 'editor-error');
  await page.keyboard.press('Delete');
  await page.keyboard.press('Delete');
  await page.keyboard.type('t');
  expect(await editor.inputValue()).toBe(SHOP);
  await press(page, 'Add an input');
  await page.getByLabel('Name of input 1').fill('greeting');
  await page.getByLabel('Value of input 1').fill('Welcome');
  await press(page, 'Show the plan');
  await textOf(section(page, 'Plan')).toMatch(/Add .*3 machines.*7 units/);
  await glance(page, 'editor-plan');
  expect(await home.json('list')).toEqual([]);

  await press(page, 'Deploy shop');
  await badge(page).toBe('ready');
  await textOf(page.locator('.node', { hasText: 'web' })).toBe('web 3 of 3 ready');
  await textOf(page.locator('.machine', { hasText: 'Machine 2' }).locator('.container')).toBe(
    '2/lxd/0 running db/0 ready',
  );
  expect(await page.locator('.edge').count()).toBe(4);
  await page.mouse.move(0, 0);
  await look(page, 'deployment');

  await follow(section(page, 'Machines'), 'Machine 2');
  await textOf(section(page, 'Units')).toMatch(/db\/0 ready 2\/lxd\/0/);
  await glance(page, 'machine');

  // By keyboard alone.
  await page.keyboard.press('Control+k');
  await dialog.waitFor();
  await page.keyboard.type('web');
  await look(page, 'palette');
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await textOf(page.locator('h1')).toBe('web/0');
  const before = await home.unit('web/0');
  await textOf(section(page, 'Processes')).toContain(`${before.pid} node server.cjs service`);
  await kill(before.pid);
  await textOf(page.locator('.details')).toContain('Restarts 1');
  await badge(page).toBe('ready');
  await textOf(page.getByRole('main')).toContain('was killed by SIGKILL');
  const after = await home.unit('web/0');
  expect(after.pid).not.toBe(before.pid);
  await textOf(section(page, 'Processes')).toContain(`${after.pid} node server.cjs service`);
  await textOf(section(page, 'Probes')).toMatch(/ready .* passed/);
  await textOf(section(page, 'Metrics')).toMatch(/load \d+ \d+ to \d+ over/);

  // The log is live, and markup in it stays text.
  const markup = '<b>bold</b> & <img src="x">';
  await httpText(after, `/say/${encodeURIComponent(`\u001b[31m${markup}\u001b[0m`)}`);
  await textOf(section(page, 'Log')).toContain(` ${markup}`);
  await textOf(section(page, 'Log')).toContain('Welcome from web/0');
  expect(await page.locator('main :is(b, img)').count()).toBe(0);
  await look(page, 'unit');

  // An action's output is seen while it still runs.
  await visit(page, '/deployments/shop/applications/db');
  await press(page, 'Run an action');
  await dialog.getByLabel(/^to/).fill('/srv/a b');
  await glance(page, 'action');
  await press(dialog, 'Run');
  await textOf(page.getByRole('log')).toContain('dumping to /srv/a b at level 3');
  await badge(page).toBe('running');
  await glance(page, 'job');
  writeFileSync(join((await home.unit('db/0')).dir, 'go'), '');
  await badge(page).toBe('done');
  await textOf(page.getByRole('log')).toMatch(/dumped$/);

  await follow(page.getByRole('navigation', { name: 'Breadcrumb' }), 'Operations');
  await textOf(section(page, 'History')).toMatch(/Run db backup.*Deploy revision 1/);
  await glance(page, 'operations');
  await follow(page, 'Deploy revision 1');
  await textOf(page.locator('.facts')).toMatch(/by root@/);
  await page.getByRole('button', { name: 'unit web/0' }).click();
  await textOf(section(page, 'Tasks')).toMatch(/unit web\/0.*server\.cjs.* [\d.]+ m?s/);
  await look(page, 'operation');

  // Protected data goes only when that is asked for.
  await visit(page, '/');
  await textOf(page.getByRole('table', { name: 'Deployments' })).toContain('shop ready 7 of 7 ready');
  await glance(page, 'deployments');
  await follow(page.getByRole('main'), 'shop');
  await press(page, 'Destroy');
  await dialog.getByRole('textbox').fill('shop');
  await press(dialog, 'Destroy');
  await textOf(dialog.getByRole('alert')).toContain('it is protected');
  await look(page, 'destroy');
  await dialog.getByLabel('Delete protected data').check();
  await press(dialog, 'Destroy');
  await page.getByText('shop has been destroyed').waitFor();
  await expect.poll(home.processes, UNHURRIED).toEqual([]);
});

const SMALL = `name: small
machines: { 0: {} }
applications:
  app:
    to: [0]
    env: { VERSION: one }
    rollout: { on-failure: pause }
    service:
      start: test $VERSION != broken || { echo no such version; exit 3; }; echo up; exec sleep 86400
      ready: { log: up }
      restart: { max: 0 }
    actions:
      wait: sleep 86400
`;

test('scales, restarts, cancels, sees a change fail, and rolls it back', async () => {
  const home = newHome({ 'small.yaml': SMALL });
  await home.ok('deploy', 'small.yaml');
  const page = await open(await linkTo(home));
  const dialog = page.getByRole('dialog');
  await follow(page.getByRole('main'), 'small');
  await follow(section(page, 'Applications'), 'app');

  const scale = async (count) => {
    // The last one's button has the same name, and events may come before the answer that closes it.
    await dialog.waitFor({ state: 'hidden' });
    await press(page, 'Scale');
    await dialog.getByLabel('Units').fill(String(count));
    await page.keyboard.press('Enter');
  };
  await scale(2);
  await textOf(page.locator('.facts')).toContain('2 of 2 ready');
  await glance(page, 'application');
  await scale(1);
  await textOf(dialog).toContain('1 unit app/1 1 machine machine 1');
  await glance(page, 'removal');
  await page.keyboard.press('Escape');
  await dialog.waitFor({ state: 'hidden' });
  expect((await home.unit('app/1')).state).toBe('ready');
  await scale(1);
  await press(dialog, 'Remove');
  await textOf(page.locator('.facts')).toContain('1 of 1 ready');

  const { pid } = await home.unit('app/0');
  await press(page, 'Restart');
  await press(dialog, 'Restart');
  await dialog.waitFor({ state: 'hidden' });
  await visit(page, '/operations');
  await follow(section(page, 'History'), 'Restart app');
  await badge(page).toBe('done');
  expect((await home.unit('app/0')).pid).not.toBe(pid);

  await visit(page, '/deployments/small/units/app/0');
  await press(page, 'Run an action');
  await press(dialog, 'Run');
  await press(page, 'Cancel');
  await press(dialog, 'Cancel it');
  await badge(page).toBe('cancelled');

  await visit(page, '/deployments/small/deploy');
  await page.getByRole('textbox', { name: 'Blueprint' }).fill(SMALL.replace('VERSION: one', 'VERSION: broken'));
  await press(page, 'Show the plan');
  await textOf(section(page, 'Plan')).toMatch(/Restarts app\/0.*- env.VERSION: one \+ env.VERSION: broken/);
  await look(page, 'editor-change');
  await press(page, 'Deploy small');
  await textOf(section(page, 'Needs attention')).toMatch(/app\/0 failed .*3/);
  await textOf(page.getByRole('main')).toContain('Deploy revision 2 failed');
  await look(page, 'failed');
  await follow(page, 'Deploy revision 2');
  await textOf(page.getByRole('log')).toContain('no such version');
  await glance(page, 'operation-failed');

  await visit(page, '/deployments/small/revisions');
  await textOf(page.getByRole('table')).toMatch(/2 current not fully.* 1 fully/);
  await glance(page, 'revisions');
  await press(page, 'Roll back to revision 1');
  await press(dialog, 'Roll back');
  await badge(page).toBe('ready');
  expect(await home.unit('app/0')).toMatchObject({ revision: 1, state: 'ready' });

  await press(page, 'Pause');
  await badge(page).toBe('paused');
  await press(page, 'Resume');
  await badge(page).toBe('ready');
});
