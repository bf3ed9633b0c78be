import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gate } from '../deploy/support.ts';
import { kill, shareController } from '../support/home.ts';
import { journal, revisions, site } from './support.ts';

const sharedHome = shareController();

/** Web units at version one. Every later migration waits halfway until the test calls `release`. */
async function deployed({ units = 2 } = {}) {
  const home = sharedHome({ open: '' });
  const log = journal(home);
  const migrate = `${log.note('begin $VERSION')}; ${gate(home)}; ${log.note('end $VERSION')}`;
  const write = (version, more = {}) => site(home, version, { units, hooks: { migrate }, ...more });
  const story = () => log.lines().filter((line) => /begin|end/.test(line));
  write('one');
  await home.ok('deploy', 'app.yaml');
  return {
    home,
    write,
    story,
    release: () => home.write({ open: '' }),
    /** Gives the id of the deploy, once its migration is under way. */
    async begin(version) {
      log.take();
      rmSync(join(home.directory, 'open'));
      write(version);
      const { operation } = await home.json('deploy', 'app.yaml', '--detach');
      await expect.poll(story).toEqual([`web/0 begin ${version}`]);
      return operation;
    },
  };
}

const settled = (home) => async () => (await home.operations()).filter(({ state }) => state === 'running');

test('cancel lets a migration finish, and pauses in place of going back', async () => {
  const { home, story, begin, release } = await deployed();
  await home.ok('cancel', await begin('two'));
  expect(await home.status()).toMatchObject({
    state: 'paused',
    revision: 2,
    message: expect.stringContaining('a migration has begun'),
  });
  release();
  await expect.poll(story).toEqual(['web/0 begin two', 'web/0 end two']);
  await home.ok('resume');
  expect([story(), await revisions(home)]).toEqual([
    ['web/0 begin two', 'web/0 end two'],
    [2, 2],
  ]);
});

test('a newer deploy, a restart, a stop and a removal each wait for a migration, and none runs beside it', async () => {
  const { home, write, story, begin, release } = await deployed();
  const interrupt = async (version, ...command) => {
    await begin(version);
    if (command[0] === 'deploy') write('newer');
    await home.ok(...command, '--detach');
    release();
    await expect.poll(settled(home)).toEqual([]);
    return story();
  };
  const whole = (version) => [`web/0 begin ${version}`, `web/0 end ${version}`];

  expect(await interrupt('two', 'deploy', 'app.yaml')).toEqual([...whole('two'), ...whole('newer')]);
  expect(await interrupt('three', 'restart', 'web/0')).toEqual(whole('three'));
  expect(await interrupt('four', 'stop', 'web/0')).toEqual(whole('four'));
  await home.ok('start', 'web/0');
  expect((await interrupt('five', 'remove-unit', 'web/0', '--yes')).slice(0, 2)).toEqual(whole('five'));
});

test("a new agent lets its predecessor's migration finish, even after a stop, and never runs it again", async () => {
  const { home, story, begin, release } = await deployed({ units: 1 });
  await begin('two');
  const { machine } = await home.unit('web/0');
  const agentPid = async () => (await home.status()).machines[machine].agent.pid;
  const first = await agentPid();
  await kill(first);
  await expect.poll(agentPid).not.toBe(first);
  await home.ok('stop', 'web/0', '--detach');
  await expect.poll(async () => (await home.unit('web/0')).state).toBe('stopping');
  release();
  await expect.poll(async () => (await home.unit('web/0')).state).toBe('stopped');
  await home.ok('start', 'web/0');

  // The controller knows that the migration is done, even if the agent forgets.
  const { instance, agent } = (await home.status()).machines[machine];
  const directory = join(home.path, 'machines', instance, 'agent/units');
  process.kill(agent.pid, 'SIGSTOP');
  for (const name of ['progress.json', 'progress.json.copy']) rmSync(join(directory, readdirSync(directory)[0], name));
  await kill(agent.pid);
  await expect.poll(agentPid).not.toBe(agent.pid);
  await home.ok('start', 'web/0');
  expect(story()).toEqual(['web/0 begin two', 'web/0 end two']);
});

test('a cancel that comes before the migration goes back, and the migration never begins', async () => {
  const { home, write, story } = await deployed();
  rmSync(join(home.directory, 'open'));
  write('two', { resources: [{ exec: 'slow', command: gate(home) }] });
  const { operation } = await home.json('deploy', 'app.yaml', '--detach');
  await expect.poll(async () => (await home.unit('web/0')).message).toBe('exec slow');
  await home.ok('cancel', operation);
  await expect.poll(async () => [(await home.status()).state, await revisions(home)]).toEqual(['ready', [1, 1]]);
  expect(story()).toEqual(['web/0 begin one', 'web/0 end one']);
});

test('a migration that fails may have done half its work, so only a person goes back', async () => {
  const home = sharedHome();
  const log = journal(home);
  const web = { units: 1, hooks: { migrate: `${log.note('migrate $VERSION')}; [ $VERSION = one ]` } };
  site(home, 'one', web);
  await home.ok('deploy', 'app.yaml');
  site(home, 'two', web);
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/migrate hook.*paused, since a migration has begun/),
  });
  log.take();
  const hooksAndStarts = () => log.take().filter((line) => /migrate|start/.test(line));

  // The new revision's files are in place, so a service that dies stays down.
  await kill((await home.unit('web/0')).pid);
  await expect.poll(async () => (await home.unit('web/0')).message).toMatch(/status 1; the service is down/);
  for (const verb of ['restart', 'start'])
    expect((await home.run(verb, 'web/0')).stderr).toContain('only "billet resume"');
  expect(hooksAndStarts()).toEqual([]);
  expect((await home.run('resume')).code).toBe(1);
  expect(hooksAndStarts()).toEqual(['web/0 migrate two']);

  await home.ok('rollback');
  expect((await home.status()).state).toBe('ready');
  // Nor is naming that revision a way round its migration.
  expect((await home.run('rollback', '2')).stderr).toMatch(/migrate hook.*paused/);
  expect(hooksAndStarts()).toEqual(['web/0 start one', 'web/0 migrate two']);
});
