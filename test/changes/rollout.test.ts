import { rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blueprint, cutOff, pidsOf, readIn, server } from '../deploy/support.ts';
import { kill, shareController } from '../support/home.ts';
import { journal, revisions, site } from './support.ts';

const sharedHome = shareController();

const ONE_BY_ONE = [
  ...['lb/0 has web/1 web/2', 'web/0 stop'],
  ...['lb/0 has web/0 web/2', 'web/1 stop'],
  ...['lb/0 has web/0 web/1', 'web/2 stop'],
];
const stopsIn = (lines) => lines.filter((line) => !/ start |has web\/0 web\/1 web\/2/.test(line));

async function deployed(web, others) {
  const home = sharedHome();
  const log = journal(home);
  site(home, 'one', web, others);
  await home.ok('deploy', 'app.yaml');
  return { home, log, first: log.take() };
}

const ofWeb = (lines) => lines.filter((line) => line.startsWith('web/'));

test('each unit leaves the lists, restarts and is put back before the next, in a deploy and in a restart', async () => {
  const { home, log } = await deployed();
  site(home, 'two');
  const { diffs, restarts } = await home.json('plan', 'app.yaml');
  expect({ diffs, restarts }).toEqual({
    diffs: { web: ['- env.VERSION: one', '+ env.VERSION: two'] },
    restarts: ['web/0', 'web/1', 'web/2'],
  });

  for (const command of [
    ['deploy', 'app.yaml'],
    ['restart', 'web'],
  ]) {
    await home.ok(...command);
    // A unit's return and the next one's leaving may reach the consumer as one change.
    const lines = log.take();
    expect(lines.at(-1)).toBe('lb/0 has web/0 web/1 web/2');
    expect(lines.filter((line) => line !== lines.at(-1))).toEqual([
      ...['lb/0 has web/1 web/2', 'web/0 stop', 'web/0 start two'],
      ...['lb/0 has web/0 web/2', 'web/1 stop', 'web/1 start two'],
      ...['lb/0 has web/0 web/1', 'web/2 stop', 'web/2 start two'],
    ]);
  }
});

test('a change that needs no restart causes none, and takes no unit out of the lists', async () => {
  const { home, log } = await deployed();
  const before = await home.units();
  site(home, 'one', { resources: [{ file: 'page', content: 'new\n' }] });
  const { stdout } = await home.ok('plan', 'app.yaml');
  expect(stdout).toContain('+ file:page: declared\n~ file:page.content:\n+   new\n\nUnits that restart: none');
  await home.ok('deploy', 'app.yaml');
  expect([log.take(), pidsOf(await home.units()), await revisions(home)]).toEqual([[], pidsOf(before), [2, 2, 2]]);
  expect(readIn(before['web/2'], 'page')).toBe('new\n');

  // Nor does a revision that cannot be filled in, which is taken back.
  site(home, 'one', { env: { VERSION: '{{ machine.facts.os.nothing }}' } });
  expect((await home.run('deploy', 'app.yaml')).stderr).toContain('rolled back to revision 2');
  expect(log.take()).toEqual([]);
});

test('a batch goes together, and no more than a batch', async () => {
  const rollout = { batch: 2 };
  const { home, log } = await deployed({ rollout });
  site(home, 'two', { rollout });
  home.write({ 'hold-0-two': '', 'hold-1-two': '' });
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(log.lines).toEqual(expect.arrayContaining(['web/0 start two', 'web/1 start two']));
  expect(await home.unit('web/2')).toMatchObject({ state: 'ready', revision: 1, message: 'waiting for its batch' });
  rmSync(join(home.directory, 'hold-1-two'));
  await expect.poll(log.lines).toContain('web/2 start two');
  rmSync(join(home.directory, 'hold-0-two'));
  expect((await deploy.done).code).toBe(0);
});

test('a stopped unit holds up a rollout only if no other would be left, and catches up when it starts', async () => {
  const hooks = { migrate: 'true' };
  const { home, log } = await deployed({ hooks });
  await home.ok('stop', 'web/1', 'web/2');
  site(home, 'two', { hooks });
  const refusal = 'that would restart web/0, its last ready unit, while web/1, web/2 are stopped';
  expect((await home.json('plan', 'app.yaml')).warnings).toEqual([expect.stringContaining(refusal)]);
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({ code: 1, stderr: expect.stringContaining(refusal) });
  expect(await home.json('history')).toHaveLength(1);

  await home.ok('start', 'web/1');
  log.take();
  await home.ok('deploy', 'app.yaml');
  await home.ok('start', 'web/2');
  expect(ofWeb(log.take())).toEqual([
    'web/0 stop',
    'web/0 start two',
    'web/1 stop',
    'web/1 start two',
    'web/2 start two',
  ]);
});

test('with a host down, a rollout goes ahead within its batch, and the lost unit catches up', async () => {
  const to = [0, 0, 'new'];
  const { home, log } = await deployed({ to });
  const restore = await cutOff(home, (await home.unit('web/2')).machine);
  site(home, 'two', { to });
  expect((await home.run('deploy', 'app.yaml')).stderr).toContain(
    'web/2 is lost, and "rollout.batch" lets only 1 be down',
  );
  site(home, 'two', { to, rollout: { batch: 2 } });
  expect((await home.ok('deploy', 'app.yaml')).stderr).toMatch(/warning: unit web\/2 was not ready before/);
  expect(await revisions(home)).toEqual([2, 2, 1]);

  log.take();
  restore();
  await home.ok('controller', 'stop');
  await expect.poll(async () => (await home.operations())[0]).toMatchObject({ kind: 'catch-up', state: 'done' });
  expect(stopsIn(log.take())).toEqual(['lb/0 has web/0 web/1', 'web/2 stop']);
  expect(await revisions(home)).toEqual([2, 2, 2]);
});

test('a rollback that a lost host holds up fails, and finishes when the host is back', async () => {
  const web = { units: 2, to: [0, 'new'], rollout: { 'stable-for': '1h' } };
  const { home } = await deployed(web);
  site(home, 'two', web);
  const { operation } = await home.json('deploy', 'app.yaml', '--detach');
  await expect.poll(async () => (await home.unit('web/0')).message).toContain('stays ready');
  const restore = await cutOff(home, (await home.unit('web/1')).machine);
  await home.ok('cancel', operation);
  await expect.poll(async () => (await home.status()).state).toBe('degraded');
  expect(await home.run('rollback')).toMatchObject({ code: 1, stderr: expect.stringContaining('while web/1 is lost') });
  expect(await revisions(home)).toEqual([2, 1]);

  restore();
  await home.ok('controller', 'stop');
  await expect.poll(async () => [await revisions(home), (await home.status()).state]).toEqual([[1, 1], 'ready']);
});

test('a planned stop waits for connections to end, but not past the drain time-out', async () => {
  const { home, log } = await deployed({ units: 2 });
  const open = async (name) => {
    const { address, ports } = await home.unit(name);
    const socket = connect(ports.http, address).on('error', () => {});
    onTestFinished(() => socket.destroy());
    return new Promise((resolve) => socket.on('connect', () => resolve(socket)));
  };
  const socket = await open('web/0');
  const removal = home.launch('remove-unit', 'web/0', '--yes');
  await expect.poll(log.lines).toEqual(['lb/0 has web/1']);
  expect(await home.unit('web/0')).toMatchObject({ state: 'removing', message: 'draining' });
  expect(log.lines()).not.toContain('web/0 stop');
  socket.destroy();
  expect((await removal.done).code).toBe(0);
  expect(log.take()).toContain('web/0 stop');

  site(home, 'one', { units: 1, rollout: { 'drain-timeout': '300ms' } });
  await home.ok('deploy', 'app.yaml');
  await open('web/1');
  await home.ok('stop', 'web', '--timeout', '20s');
});

test('a broken revision is rolled back, and the deploy says why', async () => {
  const other = (text) => ({ other: { to: [0], resources: [{ file: 'text', content: text }] } });
  const { home, log } = await deployed({}, other('old'));
  const before = await home.units();
  site(home, 'broken', {}, other('new'));
  const { code, stderr } = await home.run('deploy', 'app.yaml');
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /\| no such version\n.*error: deploy failed: unit web\/0: .*status 1; rolled back to revision 1\n$/s,
  );
  expect(new Set(ofWeb(log.take()))).toEqual(new Set(['web/0 stop', 'web/0 start broken', 'web/0 start one']));
  expect(await home.status()).toMatchObject({ state: 'ready', revision: 1 });
  expect([await revisions(home), readIn(before['other/0'], 'text')]).toEqual([[1, 1, 1], 'old']);
  expect((await home.unit('web/1')).pid).toBe(before['web/1'].pid);
  expect(await home.json('history')).toMatchObject([
    { revision: 1, current: true, good: true },
    { revision: 2, current: false, good: false, changed: ['other', 'web'] },
  ]);
  expect((await home.operations()).slice(0, 2)).toMatchObject([
    { kind: 'rollback', state: 'done', summary: expect.stringMatching(/^roll back to revision 1, since unit web\/0/) },
    { kind: 'deploy', state: 'failed' },
  ]);
});

test('a controller killed in a rollout, and then in its rollback, finishes when it starts again', async () => {
  const { home, log } = await deployed();
  const failsOnThird = { hooks: { 'post-start': '[ "$BILLET_UNIT $VERSION" != "web/2 two" ]' } };
  site(home, 'two', failsOnThird);
  home.write({ 'hold-1-two': '', 'hold-0-one': '' });
  const { operation } = await home.json('deploy', 'app.yaml', '--detach');
  for (const [moment, hold] of [
    ['web/1 start two', 'hold-1-two'],
    ['web/0 start one', 'hold-0-one'],
  ]) {
    await expect.poll(log.lines).toContain(moment);
    await kill(await home.controllerPid());
    rmSync(join(home.directory, hold));
    await home.ok('controller', 'start');
  }
  await expect
    .poll(() => home.operations(operation))
    .toMatchObject({ state: 'failed', message: expect.stringContaining('rolled back') });
  expect([...new Set(log.take().filter((line) => line.includes('start')))]).toEqual(
    ['0 start two', '1 start two', '2 start two', '2 start one', '0 start one', '1 start one'].map(
      (line) => `web/${line}`,
    ),
  );
  expect([await revisions(home), (await home.status()).state]).toEqual([[1, 1, 1], 'ready']);
});

test('a newer deploy takes over from one under way, and a cancelled one is taken back', async () => {
  const { home, log } = await deployed({ units: 2 });
  home.write({ 'hold-0-two': '', 'hold-1-four': '' });
  site(home, 'two', { units: 2 });
  const overtaken = home.launch('deploy', 'app.yaml');
  await expect.poll(log.lines).toContain('web/0 start two');
  site(home, 'three', { units: 2 });
  await home.ok('deploy', 'app.yaml');
  expect(await overtaken.done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"deploy revision 3" took over'),
  });
  expect(log.take().filter((line) => line.includes('start'))).toEqual([
    'web/0 start two',
    'web/0 start three',
    'web/1 start three',
  ]);

  site(home, 'four', { units: 2 });
  const { operation } = await home.json('deploy', 'app.yaml', '--detach');
  await expect.poll(log.lines).toContain('web/1 start four');
  await home.ok('cancel', operation);
  await expect.poll(async () => [await revisions(home), (await home.status()).state]).toEqual([[3, 3], 'ready']);
});

test('a restart that a list causes keeps to the batch', async () => {
  const home = sharedHome();
  const log = journal(home);
  const web = server({
    units: 2,
    needs: { db: 'required' },
    env: { DB: '{{ needs.db.size }}' },
    hooks: { 'pre-stop': log.note('down'), 'post-start': log.note('up') },
  });
  home.write(blueprint({ db: server(), web }, { relations: [['web:db', 'db:http']] }));
  await home.ok('deploy', 'app.yaml');
  log.take();
  await home.ok('add-unit', 'db');
  expect(log.take()).toEqual(['web/0 down', 'web/0 up', 'web/1 down', 'web/1 up']);
});

/** Web units that read the export named `version` from a database, which has it only at that version. */
function siteWithDatabase(home, version, others = {}) {
  const env = { VERSION: `{{ needs.db.first.exports.${version} }}` };
  const db = server({ to: [0], ports: { http: 5432 }, exports: { [version]: version }, env: { VERSION: version } });
  site(home, version, { needs: { db: 'required' }, env }, { db, ...others }, [['web:db', 'db:http']]);
}

test('a revision that needs a new application or a new export waits for it, and still drains', async () => {
  const { home, log } = await deployed();
  siteWithDatabase(home, 'two');
  expect((await home.json('plan', 'app.yaml')).restarts).toEqual(['web/0', 'web/1', 'web/2']);
  await home.ok('deploy', 'app.yaml');
  expect(stopsIn(log.take())).toEqual(ONE_BY_ONE);

  // The next revision reads an export that the same deploy adds, and goes back one by one when that is taken away.
  siteWithDatabase(home, 'three', { last: { to: [0], rollout: { after: ['web'] }, hooks: { install: 'false' } } });
  expect((await home.run('deploy', 'app.yaml')).stderr).toMatch(
    /unit last\/0: install hook.*rolled back to revision 2/,
  );
  expect(stopsIn(log.take())).toEqual([...ONE_BY_ONE, ...ONE_BY_ONE]);
  expect(await revisions(home)).toEqual([2, 2, 2]);
});
