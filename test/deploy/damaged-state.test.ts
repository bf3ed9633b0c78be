import { existsSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { test as charmTest, newCharmHome } from '../charms/support.ts';
import { httpText, isRunning, kill, shareController } from '../support/home.ts';
import { blueprint, expectNothingLeft, readIn, server } from './support.ts';

const sharedHome = shareController();

const DAMAGES = {
  truncated: (path) => truncateSync(path, 10),
  empty: (path) => truncateSync(path),
  misshapen: (path) => writeFileSync(path, '{"format":1,"state":{"service":7}}'),
  missing: (path) => rmSync(path, { recursive: true }),
};
const SERVICE = ['service/service.json', 'service/service-runs.jsonl'];
const withCopy = (name) => [name, `${name}.copy`];
const hooks = { install: 'echo installed >>trace' };

/** The agent of machine 0, which has one unit. */
async function agentOf(home) {
  const directory = join(home.path, 'machines', (await home.status()).machines[0].instance, 'agent');
  const unitDirectory = join(directory, 'units', readdirSync(join(directory, 'units'))[0]);
  let { pid } = (await home.status()).machines[0].agent;
  return {
    path: (name) => join(unitDirectory, name),
    /** Damages these files of the unit, kills the agent, and waits for the next. */
    async replace(damage, names, meanwhile) {
      process.kill(pid, 'SIGSTOP');
      for (const name of names) damage(join(unitDirectory, name));
      await meanwhile?.();
      await kill(pid);
      const before = pid;
      await expect.poll(async () => (pid = (await home.status()).machines[0].agent.pid)).not.toBe(before);
    },
  };
}

async function deployed(web = server({ hooks })) {
  const home = sharedHome(blueprint({ web }));
  await home.ok('deploy', 'app.yaml');
  // A restart that is forgotten would be done again.
  await home.ok('restart', 'web');
  const unit = await home.unit('web/0');
  const expectUntouched = async () => {
    await expect.poll(() => home.unit('web/0')).toMatchObject({ state: 'ready', pid: unit.pid, restarts: 0 });
    // It returns once the agent has done all that it was going to.
    await home.ok('start', 'web');
    expect([isRunning(unit.pid), readIn(unit, 'trace')]).toEqual([true, 'installed\n']);
  };
  return { home, unit, agent: await agentOf(home), expectUntouched };
}

test.for(Object.keys(DAMAGES))('with its state files %s, an agent adopts the service as it runs', async (how) => {
  const { home, unit, agent, expectUntouched } = await deployed();
  await agent.replace(DAMAGES[how], ['service/service.json', 'orders.json', 'progress.json', '../../authority.json']);
  await expectUntouched();
  const { stdout } = await home.ok('logs', 'web/0');
  for (const name of ['service', 'orders', 'progress']) expect(stdout).toMatch(new RegExp(`${name}.json .*restored`));
  expect(existsSync(agent.path('orders.json.damaged'))).toBe(how !== 'missing');

  await agent.replace(DAMAGES[how], [...SERVICE, ...withCopy('orders.json'), ...withCopy('progress.json')]);
  await expectUntouched();
  await kill(unit.pid);
  await expect.poll(() => home.unit('web/0')).toMatchObject({ state: 'ready', restarts: 1 });
});

test('a service with no port is not started twice, though all that the agent knew of it is gone', async () => {
  const service = { start: 'echo started | tee -a starts; exec sleep 600', ready: { log: 'started' } };
  const { home, unit, agent, expectUntouched } = await deployed({ hooks, service });
  const starts = readIn(unit, 'starts');
  for (const name of ['service/service-runs.jsonl', '.']) {
    await agent.replace(DAMAGES.missing, [name]);
    await expectUntouched();
  }
  expect(readIn(unit, 'starts')).toBe(starts);
  await home.ok('destroy', 'app', '--yes');
  await expectNothingLeft(home);
});

test('a record that is cut short at an earlier run does not end the present one', async () => {
  const { agent, expectUntouched } = await deployed();
  const cut = (path) =>
    truncateSync(path, readFileSync(path).indexOf('\n', readFileSync(path).indexOf('"stopping"')) + 9);
  await agent.replace(cut, ['service/service-runs.jsonl']);
  await expectUntouched();
});

test('a service that is down is started though its state is lost, and one that was stopped is not', async () => {
  const { home, unit, agent } = await deployed();
  const damage = (path) => writeFileSync(path, '{"format":1,"state":{}}');
  await agent.replace(damage, [...SERVICE, 'step.json', 'routines/schedule.json'], () => kill(unit.pid));
  await expect.poll(() => httpText(unit)).toBe('web/0');

  await home.ok('stop', 'web');
  await agent.replace(damage, [...SERVICE, 'progress.json']);
  await home.ok('stop', 'web');
  expect([(await home.unit('web/0')).state, await httpText(unit)]).toEqual(['stopped', undefined]);
});

test('where nothing tells whether the install hook has run, the unit fails, and can still be destroyed', async () => {
  const { home, unit, agent } = await deployed({ hooks });
  await agent.replace(DAMAGES.empty, withCopy('progress.json'));
  await expect
    .poll(() => home.unit('web/0'))
    .toMatchObject({ state: 'failed', message: expect.stringContaining('progress.json: it is damaged') });
  expect(readIn(unit, 'trace')).toBe('installed\n');
  await home.ok('destroy', 'app', '--yes');
  await expectNothingLeft(home);
});

charmTest('a charm whose state is damaged runs no hook again', async () => {
  const home = newCharmHome(sharedHome);
  home.charm('db');
  home.bundle({ db: {} });
  await home.ok('deploy', 'bundle.yaml');
  expect(home.news('db/0')).toContain('install');
  const agent = await agentOf(home);
  for (const damage of [DAMAGES.misshapen, DAMAGES.missing]) {
    await agent.replace(damage, ['charm.json', 'charm-files.json', 'orders.json', 'progress.json']);
    await home.ok('deploy', 'bundle.yaml');
    expect([(await home.unit('db/0')).state, home.news('db/0')]).toEqual(['ready', []]);
  }
});
