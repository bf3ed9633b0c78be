// The console in real Chromium, on a real controller. With BILLET_SCREENSHOTS=DIRECTORY, each view that a test looks at is
// saved there: light, dark and narrow.
import { join } from 'node:path';
import axe from 'axe-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from './browser.mjs';

const WIDE = { width: 1280, height: 800 };
const NARROW = { width: 375, height: 760 };

/** Each look at the page costs the browser's time. */
export const UNHURRIED = { interval: 250 };

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Opens a page with cookies of its own. */
export async function open(url) {
  const context = await browser.newContext({ viewport: WIDE });
  context.setDefaultTimeout(90_000);
  const page = await context.newPage();
  // In every test: no exception, nothing against the content policy, and nothing from elsewhere.
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (line) => line.text().includes('Content Security Policy') && faults.push(line.text()));
  page.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

export async function linkTo(home) {
  return (await home.json('console', '--no-open')).url;
}

/** Follows a link within the page, as the address bar would. */
export function visit(page, path) {
  return page.evaluate((hash) => location.assign(hash), `#${path}`);
}

/** Waits for the text of what `locator` finds, which may be nothing yet. */
export function textOf(locator) {
  return expect.poll(async () => (await locator.allInnerTexts()).join('\n').replace(/\s+/g, ' '), UNHURRIED);
}

export function press(scope, name) {
  return scope.getByRole('button', { name, exact: true }).click();
}

export function follow(scope, name) {
  return scope.getByRole('link', { name }).first().click();
}

export function section(page, name) {
  return page.getByRole('region', { name, exact: true });
}

/** The state of what the view is about. */
export function badge(page) {
  return textOf(page.locator('.badge'));
}

async function violations(page, options) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  return page.evaluate(async (given) => {
    const { violations } = await window.axe.run({ ...given, resultTypes: ['violations'], preload: false });
    return violations.flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
    );
  }, options);
}

/** Polled, since a live view may change under a check. */
function holds(name, read) {
  return expect.poll(read, { message: name, ...UNHURRIED });
}

const DIRECTORY = process.env.BILLET_SCREENSHOTS;

/** Checks the view as it stands: axe's rules, contrast in the dark too, and that it fits a narrow screen. */
export async function look(page, name) {
  const save = (kind) => DIRECTORY && page.screenshot({ path: join(DIRECTORY, `${name}-${kind}.png`) });
  await save('light');
  await holds(name, () => violations(page, {})).toEqual([]);
  await page.emulateMedia({ colorScheme: 'dark' });
  await save('dark');
  await holds(name, () => violations(page, { runOnly: ['color-contrast'] })).toEqual([]);
  await page.emulateMedia({ colorScheme: 'light' });
  await page.setViewportSize(NARROW);
  await holds(name, () => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(NARROW.width);
  await save('narrow');
  await page.setViewportSize(WIDE);
}

/** For a view made of parts that `look` has seen elsewhere: axe's rules in the light only, unless pictures are wanted. */
export function glance(page, name) {
  return DIRECTORY ? look(page, name) : holds(name, () => violations(page, {})).toEqual([]);
}
