import { expect, test } from 'vitest';
import { billet } from '../../support/billet.ts';
import { kill, newHome } from '../../support/home.ts';
import { badge, follow, glance, linkTo, look, open, press, textOf, visit } from './support.ts';

const blueprint = (version) => `name: small
applications:
  app:
    env: { VERSION: "${version}" }
    service: { start: echo up; exec sleep 86400, ready: { log: up } }
    actions: { wait: sleep 86400 }
`;

async function deployed() {
  const home = newHome({ 'small.yaml': blueprint(1) });
  await home.ok('deploy', 'small.yaml');
  return home;
}

test('a viewer sees every view and no control, until the token is revoked', async () => {
  const home = await deployed();
  home.write({ 'small.yaml': blueprint(2) });
  await home.ok('deploy', 'small.yaml');
  await home.ok('run', 'app/0', 'wait', '--detach');
  const { token } = await home.json('token', 'create', 'guest', '--role', 'viewer');
  const env = {
    BILLET_URL: new URL(await linkTo(home)).origin,
    BILLET_TOKEN: token,
    BILLET_HOME: `${home.path}-guest`,
  };
  const page = await open(JSON.parse((await billet(['console', '--no-open', '--json'], { env })).stdout).url);
  await textOf(page.locator('.who')).toBe('guest viewer');

  const [{ id }] = (await home.json('operations')).filter(({ state }) => state === 'running');
  const main = page.getByRole('main');
  for (const [path, shown] of [
    ['/', '1 of 1 ready'],
    ['/deployments/small', 'Run app/0 wait has run for'],
    ['/deployments/small/revisions', '1 fully'],
    ['/deployments/small/applications/app', 'Application'],
    ['/deployments/small/units/app/0', 'sleep 86400 service'],
    [`/operations/${id}`, 'unit app/0'],
    ['/deploy', 'Only an operator can deploy'],
    ['/deployments/other', 'There is no deployment “other”'],
    ['/deployments/small/units/app/7', 'small has no unit app/7'],
    ['/operations/0', 'There is no such operation'],
    ['/%', 'There is no view at this address'],
  ]) {
    await visit(page, path);
    await textOf(main).toContain(shown);
    expect(await main.locator('.button').allInnerTexts(), path).toEqual([]);
  }

  await home.ok('token', 'revoke', 'guest');
  await textOf(page.getByRole('main')).toContain('This session has ended');
  await glance(page, 'signed-out');
});

test('says when the controller is out of reach, and catches up when it is back', async () => {
  const home = await deployed();
  const link = await linkTo(home);
  const page = await open(link);
  await follow(page.getByRole('main'), 'small');
  await badge(page).toBe('ready');

  // A stream that is cut goes on from its last event, so it must have had one.
  await textOf(page.locator('.connection')).toBe('Live');
  const resumed = page.waitForRequest((request) => 'last-event-id' in request.headers());
  await page.evaluate(() => window.stop());
  await resumed;
  await home.ok('pause');
  await badge(page).toBe('paused');
  await home.ok('resume');

  await kill(await home.controllerPid());
  await textOf(page.getByRole('alert')).toContain('The controller is out of reach');
  expect(await page.getByRole('button', { name: 'Destroy' }).isDisabled()).toBe(true);
  await look(page, 'outage');

  await home.ok('stop', '--all');
  await badge(page).toBe('stopped');
  await textOf(page.getByRole('alert')).toBe('');
  await textOf(page.locator('.connection')).toBe('Live');

  // The choice of dark outlives a reload, as the view and the session do.
  await press(page, 'Switch between light and dark');
  await page.reload();
  await badge(page).toBe('stopped');
  expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe('dark');

  await press(page, 'Sign out');
  await page.getByText('You have signed out').waitFor();
  await page.goto(link);
  await page.getByText('This link has been used already').waitFor();
  await page.goto(await linkTo(home));
  await textOf(page.getByRole('table', { name: 'Deployments' })).toContain('small stopped');
});
