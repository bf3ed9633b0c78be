import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { test as charmTest, newCharmHome } from '../charms/support.ts';
import { blueprint } from '../deploy/support.ts';
import { kill, shareController } from '../support/home.ts';

const sharedHome = shareController();

const refusal = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) });
const PROTECTED = refusal(/cannot remove db\/.*protected.*--delete-data/);

function write(home, db, web = {}) {
  const applications = { db: { to: [0], ...db }, web: { to: [0], ...web } };
  home.write(blueprint(applications, { machines: Object.fromEntries([0, ...(db.to ?? [])].map((id) => [id, {}])) }));
}

test('protection starts with the deploy that says so, and ends only with one that does not', async () => {
  const home = sharedHome();
  write(home, {});
  await home.ok('deploy', 'app.yaml');

  write(home, { protect: true }, { resources: [{ exec: 'fail', command: 'false' }] });
  expect((await home.run('deploy', 'app.yaml')).stderr).toContain('rolled back to revision 1');
  expect(await home.run('destroy', 'app', '--yes')).toMatchObject(PROTECTED);
  await home.ok('rollback', '1');
  expect(await home.run('remove-unit', 'db/0', '--yes')).toMatchObject(PROTECTED);

  // A blueprint that leaves the application out does not speak of its protection.
  home.write(blueprint({ web: { to: [0] } }, { machines: { 0: {} } }));
  await home.ok('deploy', 'app.yaml');
  expect(await home.run('deploy', 'app.yaml', '--prune', '--yes')).toMatchObject(PROTECTED);

  write(home, {});
  expect(await home.json('plan', 'app.yaml')).toMatchObject({
    diffs: { db: ['- protect: true', '+ protect: false'] },
    warnings: [expect.stringContaining('ends the protection of db')],
  });
  await home.ok('pause');
  await home.ok('deploy', 'app.yaml', '--detach');
  expect(await home.run('destroy', 'app', '--yes')).toMatchObject(PROTECTED);
  await home.ok('resume');
  await home.ok('remove-unit', 'db/0', '--yes');

  await home.ok('add-unit', 'db');
  await home.ok('pause');
  write(home, { protect: true });
  await home.ok('deploy', 'app.yaml', '--detach');
  expect(await home.run('destroy', 'app', '--yes')).toMatchObject(PROTECTED);
});

test('a protected unit keeps its slot, unless its data is given up', async () => {
  const home = sharedHome();
  write(home, { protect: true });
  await home.ok('deploy', 'app.yaml');

  for (const to of [[1], [1, 0]]) {
    write(home, { protect: true, to });
    expect(await home.run('deploy', 'app.yaml', '--yes')).toMatchObject(
      refusal(/cannot displace db\/0.*--delete-data/),
    );
  }
  expect((await home.ok('plan', 'app.yaml')).stderr).toContain('a deploy would be refused: cannot displace db/0');
  // Dropping the protection in the same deploy is no way round it.
  write(home, { to: [1] });
  expect(await home.run('deploy', 'app.yaml')).toMatchObject(refusal(/cannot displace db\/0/));
  expect(await home.json('history')).toHaveLength(1);

  write(home, { protect: true, to: [0, 1] });
  await home.ok('deploy', 'app.yaml');
  write(home, { protect: true, to: [1, 0] });
  await home.ok('deploy', 'app.yaml', '--delete-data');
  expect(await home.units()).toMatchObject({ 'db/0': { slot: 1 }, 'db/1': { slot: 0 } });
});

test('a protected unit whose directory has vanished or been emptied fails, and is not made again', async () => {
  const home = sharedHome();
  write(home, { protect: true, resources: [{ file: 'settings', content: 'x' }] });
  await home.ok('deploy', 'app.yaml');
  const { dir } = await home.unit('db/0');
  const failed = { state: 'failed', message: expect.stringContaining(`its directory ${dir} has vanished`) };

  renameSync(dir, `${dir}.away`);
  await expect.poll(() => home.unit('db/0')).toMatchObject(failed);
  mkdirSync(dir);
  expect(await home.run('deploy', 'app.yaml')).toMatchObject(refusal(/has been emptied/));
  expect(readdirSync(dir)).toEqual([]);
  rmSync(dir, { recursive: true });

  // As on a host that was rebuilt, the agent no longer knows the unit either.
  const { agent, instance } = (await home.status()).machines[0];
  await home.ok('controller', 'stop');
  await kill(agent.pid);
  rmSync(join(home.path, 'machines', instance, 'agent/units'), { recursive: true });
  await expect.poll(() => home.unit('web/0')).toMatchObject({ state: 'ready' });
  await expect.poll(() => home.unit('db/0')).toMatchObject(failed);
  expect([existsSync(dirname(dir)), existsSync(dir)]).toEqual([true, false]);

  renameSync(`${dir}.away`, dir);
  await home.ok('restart', 'db/0');
  expect((await home.status()).state).toBe('ready');
});

charmTest('a protected subordinate goes only with --delete-data, whatever would take it along', async () => {
  const home = newCharmHome(sharedHome);
  home.charm('db', { subordinate: true, requires: { host: { interface: 'juju-info', scope: 'container' } } });
  const applications = { web: { charm: 'ubuntu' }, db: { charm: './db', protect: true } };
  home.write(blueprint(applications, { relations: [['db', 'web']] }));
  await home.ok('deploy', 'app.yaml');

  home.write(blueprint(applications));
  for (const command of [
    ['remove-application', 'db'],
    ['remove-application', 'web'],
    ['remove-unit', 'web/0'],
    ['remove-machine', '0', '--force'],
    ['scale', 'web', '0'],
    ['deploy', 'app.yaml', '--prune'],
    ['destroy', 'app'],
  ]) {
    expect(await home.run(...command, '--yes'), command.join(' ')).toMatchObject(PROTECTED);
  }
  await home.ok('deploy', 'app.yaml', '--prune', '--yes', '--delete-data');
  expect(Object.keys(await home.units())).toEqual(['web/0']);
});
