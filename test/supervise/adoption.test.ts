import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { buildSync } from 'esbuild';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { isRunning } from '../support/home.ts';
import { ask, foreignProcess, processesIn, SERVE, serversIn, unitFixture } from './support.ts';

const program = join(mkdtempSync(join(tmpdir(), 'billet-test-')), 'agent.cjs');
buildSync({
  entryPoints: [join(ROOT, 'test/supervise/fixtures/agent.ts')],
  bundle: true,
  platform: 'node',
  outfile: program,
});
afterAll(() => rmSync(join(program, '..'), { recursive: true }));

/** Starts agents for one unit. When the test ends, a last one removes the unit. */
function agentsFor({ directory }) {
  let latest;
  const begin = (launch, ...rest) => {
    const args = [program, directory, ...(launch ? [JSON.stringify(launch), ...rest] : [])];
    const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'] });
    const exit = once(child, 'exit');
    const statuses = [];
    createInterface(child.stdout).on('line', (line) => statuses.push(JSON.parse(line)));
    const reaches = async (status) => {
      await expect.poll(() => statuses.at(-1)).toMatchObject(status);
      return statuses.at(-1);
    };
    latest = { child, statuses, exit, reaches, kill: (signal = 'SIGKILL') => child.kill(signal) && exit };
    return latest;
  };
  onTestFinished(async () => {
    await latest.kill();
    await begin().reaches({ state: expect.any(String) });
    await latest.kill('SIGTERM');
    expect(latest.child.exitCode).toBe(0);
  });
  return begin;
}

test('an agent killed before any one of its writes leaves a service that is started once', async () => {
  for (let writes = 1; ; writes++) {
    const fixture = unitFixture();
    const begin = agentsFor(fixture);
    const launch = fixture.launchOf({ start: `echo started >>starts; setsid ${SERVE} &` });
    const first = begin(launch, String(writes));
    const ended = () => first.child.signalCode ?? first.statuses.find(({ state }) => state === 'ready');
    await expect.poll(ended).toBeDefined();
    if (!first.child.signalCode) return expect(writes).toBeGreaterThan(4);

    const { pid, restarts } = await begin(launch).reaches({ state: 'ready' });
    expect({ restarts, starts: fixture.read('starts'), servers: serversIn(fixture.dir) }).toEqual({
      restarts: 0,
      starts: 'started\n',
      servers: [pid],
    });
  }
});

test('a service that died while no agent ran is restarted, and its survivors are ended', async () => {
  const fixture = unitFixture();
  const begin = agentsFor(fixture);
  const first = begin(fixture.launchOf({ start: `setsid sleep 600 & setsid ${SERVE} &` }));
  const { pid } = await first.reaches({ state: 'ready' });
  const before = processesIn(fixture.dir);
  await first.kill();
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => isRunning(pid)).toBe(false);

  const status = await begin().reaches({ state: 'ready', restarts: 1 });
  expect(status.message).toContain('ended while no agent ran');
  expect(before.filter((each) => isRunning(each.pid))).toEqual([]);
});

test('a foreign process that took the port while no agent ran is named, not adopted', async () => {
  const fixture = unitFixture();
  const begin = agentsFor(fixture);
  const first = begin(fixture.launchOf({ start: `exec ${SERVE}` }));
  const { pid } = await first.reaches({ state: 'ready' });
  await first.kill();
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => ask(fixture.address)).toBe('ECONNREFUSED');
  const other = foreignProcess(`exec ${SERVE}`, { cwd: fixture.dir, env: fixture.env });
  await expect.poll(() => ask(fixture.address)).toBe(String(other.pid));

  const second = begin();
  await second.reaches({ message: expect.stringContaining(`(pid ${other.pid}), which is not part of this unit`) });
  await second.kill('SIGTERM');
  expect(isRunning(other.pid)).toBe(true);
});

test('after a reboot it is started again, and whoever has its old pid is left alone', async () => {
  const fixture = unitFixture();
  const begin = agentsFor(fixture);
  const first = begin(fixture.launchOf({ start: 'exec sleep 600' }, { ports: [] }));
  const { pid } = await first.reaches({ state: 'ready' });
  await first.kill();
  process.kill(pid, 'SIGKILL');
  // The record of an earlier boot, whose pid and start time are both a foreign process's in this one.
  const other = foreignProcess('exec sleep 600');
  const path = join(fixture.directory, 'state/service-runs.jsonl');
  const started = readFileSync(`/proc/${other.pid}/stat`, 'utf8').split(' ')[21];
  const record = readFileSync(path, 'utf8').replace(
    /"pid":\d+,"started":\d+/g,
    `"pid":${other.pid},"started":${started}`,
  );
  writeFileSync(path, record.replace(/"boot":"[^"]+"/g, '"boot":"earlier"'));

  const second = begin();
  expect((await second.reaches({ state: 'ready', restarts: 0 })).pid).not.toBe(other.pid);
  await second.kill('SIGTERM');
  expect(isRunning(other.pid)).toBe(true);
});

test('a stop that the agent did not live to finish is finished by the next, and lasts', async () => {
  const fixture = unitFixture();
  const begin = agentsFor(fixture);
  const first = begin(fixture.launchOf({ start: `${SERVE} deaf`, stopTimeout: 1000 }));
  await first.reaches({ state: 'ready' });
  first.child.kill('SIGUSR2');
  await first.reaches({ state: 'stopping' });
  await first.kill();

  const second = begin();
  await second.reaches({ state: 'stopped' });
  expect(second.statuses.map(({ state }) => state)).not.toContain('starting');
  expect(processesIn(fixture.dir)).toEqual([]);
});

test('with no agent, a flood neither blocks the service nor fills the disk, and the next agent takes over', async () => {
  const fixture = unitFixture();
  const begin = agentsFor(fixture);
  const wait = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;
  const start = `${wait('go')}; yes flood | head -c 20000000; echo alone; ${wait('again')}; echo attended; sleep 600`;
  const first = begin(fixture.launchOf({ start }, { ports: [] }));
  await first.reaches({ state: 'ready' });
  await first.kill();

  const directory = join(fixture.directory, 'log');
  const files = () => readdirSync(directory).filter((name) => name.endsWith('.log'));
  // A new file may be begun between any two lines.
  const lastTwo = () =>
    files()
      .map(Number.parseFloat)
      .sort((a, b) => a - b)
      .slice(-2);
  const end = () =>
    lastTwo()
      .map((number) => readFileSync(join(directory, `${number}.log`), 'utf8').slice(-20))
      .join('');
  writeFileSync(join(fixture.dir, 'go'), '');
  await expect.poll(end).toMatch(/alone\n$/);
  expect(files().reduce((sum, name) => sum + statSync(join(directory, name)).size, 0)).toBeLessThan(13 << 20);

  await begin().reaches({ state: 'ready', restarts: 0 });
  await expect.poll(() => processesIn(directory)).toEqual([]);
  writeFileSync(join(fixture.dir, 'again'), '');
  await expect.poll(end).toMatch(/alone\nattended\n$/);
});

test('a secret printed while no agent ran is masked on disk by the next', async () => {
  const fixture = unitFixture();
  const begin = agentsFor(fixture);
  const start = 'echo early hunter2; until [ -e go ]; do sleep 0.05; done; echo late hunter2; exec sleep 600';
  const stored = () => readFileSync(join(fixture.directory, 'log/0.log'), 'utf8');
  const first = begin(fixture.launchOf({ start }, { ports: [] }));
  await first.reaches({ state: 'ready' });
  await expect.poll(stored).toBe('early ***\n');
  await first.kill();
  writeFileSync(join(fixture.dir, 'go'), '');
  await expect.poll(stored).toBe('early ***\nlate hunter2\n');
  expect(JSON.parse(readFileSync(join(fixture.directory, 'log/unmasked.json'), 'utf8')).state).toEqual([0, 10]);

  await begin().reaches({ state: 'ready' });
  expect(stored()).toBe('early ***\nlate ***\n');
});
