import { expect, test } from 'vitest';
import { blueprint, pidsOf, readIn } from '../deploy/support.ts';
import { kill, shareController } from '../support/home.ts';
import { journal, revisions } from './support.ts';

const sharedHome = shareController();

/** Units on one machine, which note each start and reload. */
function write(home, { version = 'one', config = 'one', ...web }, others = {}, relations = []) {
  const { note } = journal(home);
  const application = {
    units: 3,
    to: [0, 0, 0].slice(0, web.units),
    env: { VERSION: version },
    resources: [{ file: 'config', content: config, notify: 'reload' }],
    service: { start: `${note('start $VERSION')}; exec sleep 1000`, reload: note('reload') },
    ...web,
  };
  home.write(blueprint({ web: application, ...others }, { machines: { 0: {} }, relations }));
}

const untilWatched = (home, unit) => expect.poll(async () => (await home.unit(unit)).message).toContain('stays ready');
const goodRevisions = async (home) =>
  (await home.json('history')).filter(({ good }) => good).map((one) => one.revision);

test('a release that crashes after it is ready reaches one unit, and is not good', async () => {
  const home = sharedHome();
  const log = journal(home);
  // Each wait would outlast the test, so neither a first deploy nor a change that restarts nothing has one.
  const rollout = { 'stable-for': '1h', batch: 3 };
  write(home, { rollout });
  await home.ok('deploy', 'app.yaml');
  write(home, { rollout, exports: { note: 'new' } });
  await home.ok('deploy', 'app.yaml');

  for (const [change, touched] of [
    [{ version: 'two' }, 'web/0 start two'],
    [{ config: 'two' }, 'web/0 reload'],
  ]) {
    const before = pidsOf(await home.units());
    log.take();
    write(home, { rollout, exports: { note: 'new' }, ...change });
    const deploy = home.run('deploy', 'app.yaml');
    await untilWatched(home, 'web/0');
    expect(log.lines()).toEqual([touched]);
    await kill((await home.unit('web/0')).pid);
    expect(await deploy).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/unit web\/0: its service crashed: .*; rolled back to revision 2\n$/),
    });
    expect(pidsOf(await home.units())).toEqual({ ...before, 'web/0': expect.any(Number) });
  }
  expect([await revisions(home), await goodRevisions(home)]).toEqual([
    [2, 2, 2],
    [1, 2],
  ]);
});

test('a new export goes back too, if its consumer crashes', async () => {
  const home = sharedHome();
  const rollout = { 'stable-for': '1h' };
  const deploy = (setting) => {
    const web = { units: 1, rollout, needs: { db: 'required' }, config: '{{ needs.db.first.exports.setting }}' };
    write(home, web, { db: { to: [0], exports: { setting } } }, [['web:db', 'db']]);
    return home.run('deploy', 'app.yaml');
  };
  await deploy('one');
  const second = deploy('two');
  await untilWatched(home, 'web/0');
  await kill((await home.unit('web/0')).pid);
  expect((await second).stderr).toMatch(/unit web\/0: its service crashed: .*; rolled back to revision 1\n$/);
  expect(readIn(await home.unit('web/0'), 'config')).toBe('one');
});

test('a revision that is deployed to stopped units is good only once they have run it', async () => {
  const home = sharedHome();
  const web = { units: 1, rollout: { 'stable-for': '100ms' } };
  write(home, web);
  await home.ok('deploy', 'app.yaml');
  await home.ok('stop', '--all');
  write(home, { ...web, version: 'two' });
  await home.ok('deploy', 'app.yaml');
  expect(await goodRevisions(home)).toEqual([1]);
  await home.ok('start', '--all');
  await expect.poll(() => goodRevisions(home)).toEqual([1, 2]);
});

test('canaries hold until resume promotes them, rollback undoes them, or one crashes', async () => {
  const home = sharedHome();
  const log = journal(home);
  const rollout = { canary: 1, batch: 3, 'stable-for': '100ms' };
  const deploy = async (version) => {
    write(home, { version, rollout });
    return (await home.ok('deploy', 'app.yaml')).stdout;
  };
  const stateAndRevisions = async () => [(await home.status()).state, ...(await revisions(home))];
  await deploy('one');
  expect(await deploy('two')).toContain('revision 2 runs as a canary on web/0; "billet resume" promotes it');
  // Neither the same deploy again, nor the end of a pause for maintenance, promotes it.
  await deploy('two');
  await home.ok('pause');
  await home.ok('resume');
  expect(await stateAndRevisions()).toEqual(['paused', 2, 1, 1]);
  await home.ok('resume');
  expect(await stateAndRevisions()).toEqual(['ready', 2, 2, 2]);

  await deploy('three');
  await home.ok('add-unit', 'web', '--to', '0');
  await home.ok('restart', 'web/1');
  expect(await stateAndRevisions()).toEqual(['paused', 3, 2, 2, 2]);
  log.take();
  await home.ok('rollback');
  expect([await stateAndRevisions(), log.take()]).toEqual([['ready', 2, 2, 2, 2], ['web/0 start two']]);

  await deploy('four');
  await kill((await home.unit('web/0')).pid);
  await expect.poll(stateAndRevisions).toEqual(['ready', 2, 2, 2, 2]);
  expect(await goodRevisions(home)).toEqual([1, 2]);
});

test("a command's exit status is not about a unit that was failing before", async () => {
  const home = sharedHome();
  const others = { other: { to: [0], service: { start: '[ ! -e broken ] && exec sleep 1000', restart: { max: 0 } } } };
  write(home, { units: 1 }, others);
  await home.ok('deploy', 'app.yaml');
  await home.ok('exec', 'other/0', '--', 'touch', 'broken');
  await kill((await home.unit('other/0')).pid);
  await expect.poll(async () => (await home.unit('other/0')).state).toBe('failed');

  write(home, { units: 1, version: 'two' }, others);
  expect((await home.ok('deploy', 'app.yaml')).stderr).toContain('warning: unit other/0 was not ready before');
  expect(await goodRevisions(home)).toEqual([1, 2]);
  // A deploy that changes nothing asks only for the failures to be tried again.
  expect((await home.run('deploy', 'app.yaml')).stderr).toContain('deploy failed: unit other/0');
});

test('a unit ends before those that it requires', async () => {
  const home = sharedHome();
  const log = journal(home);
  const db = { to: [0], service: { start: 'exec sleep 1000' }, hooks: { 'pre-stop': log.note('ends') } };
  // The pause gives a database that did not wait the time to be first.
  const web = { units: 1, needs: { db: 'required' }, hooks: { 'post-stop': `sleep 0.2; ${log.note('ends')}` } };
  write(home, web, { db }, [['web:db', 'db']]);
  await home.ok('deploy', 'app.yaml');
  const endsIn = async (...command) => {
    await home.ok(...command);
    return log.take().filter((line) => line.endsWith('ends'));
  };
  const IN_ORDER = ['web/0 ends', 'db/0 ends'];
  expect(await endsIn('restart', '--all')).toEqual(IN_ORDER);
  expect(await endsIn('stop', '--all')).toEqual(IN_ORDER);
  await home.ok('start', '--all');
  expect(await endsIn('destroy', 'app', '--yes')).toEqual(IN_ORDER);
});
