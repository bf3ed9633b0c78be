// The console with 5,000 units, in Chromium, on a real controller whose LXD never answers. Needs `chromium` on PATH.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { launchChromium } from '../test/lab/console/browser.mjs';
import { largeBlueprint } from '../test/lab/console/large.mjs';
import { slowLxd } from '../test/lab/console/slow-lxd.mjs';
import { BILLET, median, report } from './measure.mjs';

const ROUNDS = 5;

const files = ['html', 'css', 'js'].map((kind) => readFileSync(new URL(`../dist/console.${kind}`, import.meta.url)));
report('the page, its script and its styles', Buffer.concat(files).length / 1000, 'kB');
report('the same, gzipped', gzipSync(Buffer.concat(files)).length / 1000, 'kB');

const directory = mkdtempSync(join(tmpdir(), 'billet-bench-'));
const env = { ...process.env, BILLET_HOME: join(directory, 'home') };
const billet = (...args) => promisify(execFile)(process.execPath, [BILLET, ...args], { env, maxBuffer: 1 << 26 });

/** Runs in the page: resolves with the page's time once `selector` finds something that has been painted. */
function painted(selector) {
  return new Promise((resolve) => {
    const look = () => {
      if (document.querySelector(selector)) setTimeout(() => resolve(performance.now()));
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  });
}

/** Runs in the page: notes the time from each key to the paint after it. */
function timeKeys() {
  window.keys = [];
  addEventListener('keydown', ({ timeStamp }) =>
    requestAnimationFrame(() => setTimeout(() => window.keys.push(performance.now() - timeStamp))),
  );
}

/** The CPU time of the longest task on the page's thread during `work`. A busy machine does not stretch it. */
async function longestTask(page, work) {
  const browser = page.context().browser();
  await browser.startTracing(page, { categories: ['toplevel'] });
  await work();
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const threads = traceEvents.filter(({ args }) => args?.name === 'CrRendererMain').map(({ tid }) => tid);
  return (
    traceEvents.reduce((most, { tid, tdur = 0 }) => (threads.includes(tid) ? Math.max(most, tdur) : most), 0) / 1000
  );
}

async function measure(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const busy = async () =>
    (await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration').value * 1000;
  const rounds = async (round) => {
    const samples = [];
    for (let index = 0; index < ROUNDS; index++) samples.push(await round());
    return median(samples);
  };
  const visit = async (path, selector) => {
    const start = await page.evaluate((hash) => {
      location.hash = hash;
      return performance.now();
    }, `#/deployments/large${path}`);
    return (await page.evaluate(painted, selector)) - start;
  };
  const turn = async (verb, shown) => {
    await billet(verb, '--all', '--detach');
    await page.waitForFunction((text) => document.querySelector('.note').textContent.endsWith(text), shown, {
      polling: 250,
    });
  };

  await visit('', '.machine');
  const load = await rounds(() => page.reload({ waitUntil: 'commit' }).then(() => page.evaluate(painted, '.machine')));
  report('load a deployment of 5,000 units, to its first paint', load, 'ms', { atMost: 1000 });
  report('elements in its page', await page.locator('*').count(), '');
  const idle = await busy();
  const switching = await rounds(() => visit('', '.machine').then(() => visit('/units', 'tbody tr')));
  report('go from its machines to its units', switching, 'ms', { atMost: 100 });
  report("the page's CPU time for going there and back", ((await busy()) - idle) / ROUNDS, 'ms');

  const before = await busy();
  await turn('stop', '5,000 stopped');
  await turn('start', '5,000 pending');
  report("the page's CPU time when all 5,000 change state", ((await busy()) - before) / 2, 'ms');

  const turns = () => turn('stop', '5,000 stopped').then(() => turn('start', '5,000 pending'));
  report('its longest task meanwhile, in CPU time', await longestTask(page, turns), 'ms', { atMost: 50 });

  await page.evaluate(timeKeys);
  await page.keyboard.press('/');
  let streaming = true;
  const stream = turn('stop', ' stopped')
    .then(() => turn('start', ' pending'))
    .finally(() => {
      streaming = false;
    });
  for (let count = 0; streaming; count++) await page.keyboard.press(count % 2 ? 'Backspace' : 'w', { delay: 50 });
  await stream;
  const keys = await page.evaluate(() => window.keys);
  report('a key in the filter to its paint meanwhile, median', median(keys), 'ms', { atMost: 50 });
  report(`the slowest of those ${keys.length} keys`, Math.max(...keys), 'ms', { atMost: 200 });
}

const browser = await launchChromium();
const lxd = await slowLxd(join(directory, 'lxd.socket'));
try {
  writeFileSync(join(directory, 'large.yaml'), largeBlueprint(join(directory, 'lxd.socket')));
  await billet('deploy', join(directory, 'large.yaml'), '--detach');
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(120_000);
  await page.goto(JSON.parse((await billet('console', '--no-open', '--json')).stdout).url);
  await page.locator('.shell').waitFor();
  await measure(page);
} finally {
  await browser.close();
  await billet('controller', 'stop');
  lxd.close();
  rmSync(directory, { recursive: true, force: true });
}
