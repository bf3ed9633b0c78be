import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blueprint, readIn } from '../deploy/support.ts';
import { shareController } from '../support/home.ts';
import { journal, revisions, site } from './support.ts';

const sharedHome = shareController();

test("rollback needs no original file, walks back through the good revisions, and keeps today's secrets", async () => {
  const resources = [
    { file: 'code', source: 'code' },
    { file: 'settings', content: '{{ inputs.colour }} {{ inputs.key }}' },
  ];
  const inputs = { colour: { default: 'red' }, key: { secret: true } };
  const home = sharedHome(blueprint({ web: { resources } }, { inputs }));
  const deploy = async (code, ...flags) => {
    home.write({ code });
    await home.ok('deploy', 'app.yaml', ...flags);
  };
  await deploy('one', '--input', 'key=first-key');
  expect((await home.run('rollback')).stderr).toContain('no good revision before 1');
  await deploy('two', '--input', 'colour=green');
  await deploy('three', '--input', 'colour=blue');
  const unit = await home.unit('web/0');
  const after = async (...command) => {
    await home.ok(...command);
    return [readIn(unit, 'code'), readIn(unit, 'settings')];
  };

  rmSync(join(home.directory, 'code'));
  expect(await after('rollback')).toEqual(['two', 'green first-key']);
  expect(await after('rollback')).toEqual(['one', 'red first-key']);
  await deploy('four', '--input', 'key=second-key');
  expect(await after('rollback', '3')).toEqual(['three', 'blue second-key']);
  expect((await home.run('rollback', '9')).stderr).toContain('no revision 9');
  expect((await home.ok('history')).stdout).toMatch(/^5 .* current, good +web$/m);

  await deploy('six');
  await deploy('six', '--input', 'key=third-key');
  expect(await after('rollback')).toEqual(['three', 'blue third-key']);
});

test('a revision that changes no application is not good while one has never run', async () => {
  const inputs = { note: { default: 'one' } };
  const home = sharedHome(blueprint({ web: { hooks: { install: 'false' } } }, { inputs }));
  for (const note of ['one', 'two'])
    expect((await home.run('deploy', 'app.yaml', '--input', `note=${note}`)).code).toBe(1);
  expect(await home.json('history')).toMatchObject([{ good: false }, { good: false, changed: [] }]);
});

test('a migration runs once for each revision, on one unit, before any starts the new code', async () => {
  const home = sharedHome();
  const log = journal(home);
  const write = (version) =>
    site(
      home,
      version,
      { units: 2, hooks: { migrate: log.note('migrate $VERSION') } },
      {
        worker: {
          to: [0],
          rollout: { after: ['web'] },
          resources: [{ exec: 'note', command: `${log.note('at')}; : ${version}` }],
        },
      },
    );
  const story = () => log.take().filter((line) => /migrate|start|worker/.test(line));

  write('one');
  await home.ok('deploy', 'app.yaml');
  const first = story();
  expect([first[0], first.slice(1, 3).sort(), first.slice(3)]).toEqual([
    'web/0 migrate one',
    ['web/0 start one', 'web/1 start one'],
    ['worker/0 at'],
  ]);
  write('two');
  await home.ok('deploy', 'app.yaml');
  expect(story()).toEqual(['web/0 migrate two', 'web/0 start two', 'web/1 start two', 'worker/0 at']);
  await home.ok('add-unit', 'web', '--to', '0');
  await home.ok('remove-unit', 'web/2', '--yes');
  expect(story()).toEqual(['web/2 start two']);

  write('broken');
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('paused, since a migration has begun'),
  });
  expect([(await home.status()).state, await revisions(home), await revisions(home, 'worker')]).toEqual([
    'paused',
    [3, 2],
    [2],
  ]);
  // This one fails before its own migration, but the last one's still stands.
  site(home, 'four', { units: 2, hooks: { migrate: 'true' }, resources: [{ exec: 'fail', command: 'false' }] });
  expect((await home.run('deploy', 'app.yaml')).stderr).toContain('paused, since a migration has begun');
  await home.ok('rollback');
  expect(story().filter((line) => line.includes('migrate'))).toEqual(['web/0 migrate broken']);
  expect([(await home.status()).state, await revisions(home)]).toEqual(['ready', [2, 2]]);
});

test('with on-failure: pause, resume tries again and carries on', async () => {
  const home = sharedHome({ mended: '' });
  const web = {
    units: 2,
    rollout: { 'on-failure': 'pause' },
    resources: [{ exec: 'check', command: `[ -e '${home.directory}/mended' ]` }],
  };
  site(home, 'one', web);
  await home.ok('deploy', 'app.yaml');
  rmSync(join(home.directory, 'mended'));
  site(home, 'two', web);
  expect((await home.run('deploy', 'app.yaml')).code).toBe(1);
  expect(await home.status()).toMatchObject({ state: 'paused', message: expect.stringContaining('web/0: exec check') });
  expect(await revisions(home)).toEqual([2, 1]);
  home.write({ mended: '' });
  await home.ok('resume');
  expect([(await home.status()).state, await revisions(home)]).toEqual(['ready', [2, 2]]);
});

test('while paused, drift stays and a deploy waits', async () => {
  const web = (content, units) => ({ units, repair: { every: '50ms' }, resources: [{ file: 'text', content }] });
  const home = sharedHome(blueprint({ web: web('one', 1) }));
  await home.ok('deploy', 'app.yaml');
  const unit = await home.unit('web/0');
  await home.ok('pause');
  writeFileSync(join(unit.dir, 'text'), 'by hand');

  home.write(blueprint({ web: web('two', 2) }));
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(() => deploy.result.stderr).toContain('waits for "billet resume"');
  expect(await home.status()).toMatchObject({ state: 'paused', revision: 1 });
  expect([Object.keys(await home.units()), readIn(unit, 'text')]).toEqual([['web/0'], 'by hand']);

  await home.ok('resume');
  expect((await deploy.done).code).toBe(0);
  expect([await revisions(home), readIn(unit, 'text')]).toEqual([[2, 2], 'two']);
  writeFileSync(join(unit.dir, 'text'), 'by hand');
  await expect.poll(() => readIn(unit, 'text')).toBe('two');
});
