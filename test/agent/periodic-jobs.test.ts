import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PeriodicJobs } from '../../src/drivers/native/agent/periodic-jobs.ts';
import { UnitLog } from '../../src/supervise/log/log.ts';
import { unitFixture } from '../supervise/support.ts';

function jobsFor({ directory, dir, env }) {
  const context = { dir, env, log: new UnitLog(join(directory, 'log')) };
  const runs = [];
  const jobs = new PeriodicJobs({
    stateDir: directory,
    context: () => context,
    onChange() {},
    onScheduled: (run) => runs.push(run),
  });
  onTestFinished(() => jobs.configure(undefined));
  return { jobs, runs };
}

test('metrics come from commands and URLs, and one that cannot be read is absent', async () => {
  const fixture = unitFixture({ count: '12\n' });
  const server = createServer(({ url }, response) => response.writeHead(url === '/load' ? 200 : 500).end('0.5\n'));
  await once(server.listen(0, fixture.address), 'listening');
  onTestFinished(() => void server.close());
  const command = (command) => ({ kind: 'command', command, every: 100 });
  const url = (path) => ({ kind: 'url', url: `http://${fixture.address}:${server.address().port}${path}`, every: 100 });
  const metrics = {
    count: command('cat count'),
    load: url('/load'),
    broken: url('/'),
    empty: command('true'),
    words: command('echo 3 apples'),
  };
  const { jobs } = jobsFor(fixture);
  jobs.configure({ actions: {}, metrics });
  await expect.poll(() => jobs.metrics).toEqual({ count: 12, load: 0.5 });
  rmSync(join(fixture.dir, 'count'));
  await expect.poll(() => jobs.metrics).toEqual({ load: 0.5 });
  jobs.configure(undefined);
  expect(jobs.metrics).toEqual({});
});

test('a scheduled action runs on time, and its failure shows until a run succeeds, under the next agent too', async () => {
  const fixture = unitFixture();
  const backup = {
    run: 'cat "$BILLET_PARAM_FROM"',
    params: { from: { default: 'data' } },
    timeout: 60_000,
    schedule: '0 3 * * *',
  };
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const night = async (day) => {
    vi.setSystemTime(new Date(2030, 0, day, 2, 59, 59, 990));
    const { jobs, runs } = jobsFor(fixture);
    jobs.configure({ actions: { backup }, metrics: {} });
    const before = jobs.warning;
    vi.setSystemTime(new Date(2030, 0, day, 3));
    await expect.poll(() => runs).toHaveLength(1);
    const after = jobs.warning;
    jobs.configure(undefined);
    return { before, after, ...runs[0] };
  };
  const warning = 'the scheduled action backup exited with status 1';
  expect(await night(1)).toMatchObject({ before: '', after: warning, ok: false });
  writeFileSync(join(fixture.dir, 'data'), 'saved');
  expect(await night(2)).toMatchObject({ before: warning, after: '', ok: true, output: ['saved'] });
});
