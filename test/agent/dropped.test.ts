// Dropped resources, as the plan, the controller and a native unit see them.
import { expect, test } from 'vitest';
import { restartCauses } from '../../src/drivers/native/control/restart-causes.ts';
import { canonical } from '../../src/model/value.ts';
import { droppedResources } from '../../src/planner/dropped.ts';
import { treeOf } from '../converge/support.ts';
import { read } from '../formats/support.ts';
import { scratch, writeFiles } from '../support/billet.ts';
import { newUnit, service } from './support.ts';

async function applicationsOf(resources, files = {}) {
  const text = JSON.stringify({ name: 'app', applications: { web: { resources, service: { start: 'run' } } } });
  return (await read(text, { files })).applications;
}

const notify = 'service';
const file = (path, rest = {}) => ({ file: path, content: 'x', ...rest });
const setting = { ini_setting: 'k', path: 'a.ini', setting: 'k', value: '1' };
const fragment = (target) => ({ 'concat::fragment': 'f', target, content: 'x' });

test.for([
  ['a file that notifies', [], file('a', { notify }), true],
  [
    'a file that notifies through an exec',
    [{ exec: 'x', refreshonly: true, notify }],
    file('a', { notify: 'exec:x' }),
    true,
  ],
  ['a fragment of a concat that notifies', [{ concat: 'c', path: 'c.conf', notify }], fragment('c'), true],
  ['a file in which a setting notifies', [{ ...setting, notify }], file('a.ini', { replace: false }), true],
  [
    'a file in a copied directory that notifies',
    [{ file: 'd', ensure: 'directory', purge: true, recurse: true, notify }],
    file('d/a'),
    true,
  ],
  ['a file that does not notify', [{ ...setting, notify }], file('a'), false],
  ['a fragment of a concat that does not', [{ concat: 'c' }, { concat: 'd', notify }], fragment('c'), false],
])('whether a unit is drained before it drops %s', async ([, others, dropped, isDrained]) => {
  const causes = async (resources) => {
    const { workload } = (await applicationsOf(resources)).web.definition;
    return canonical(restartCauses({ workload, ports: [], options: {}, revision: 1 }, '/unit'));
  };
  expect((await causes([...others, dropped])) !== (await causes(others))).toBe(isDrained);
});

test('the plan says what goes and what stays', async () => {
  const site = { file: 'site', source: 'site', recurse: true };
  const before = await applicationsOf(
    [site, file('old'), file('/etc/kept'), { package: 'nginx' }, { cron: 'job', ensure: 'absent' }, setting],
    { 'site/index': '', 'site/a/gone': '', 'site/a/page': '' },
  );
  const after = await applicationsOf([site, file('renamed', { path: '/etc/kept' }), { ...setting, value: '2' }], {
    'site/index': 'new',
    'site/a/page': '',
  });
  const outcomes = (change) =>
    droppedResources([change], before, after).web.map(({ resource, outcome }) => `${resource}: ${outcome}`);
  const staying = ['package nginx: stays', 'cron job: stays'];
  expect(outcomes({ kind: 'update-application', application: 'web' })).toEqual([
    'file site/a/gone: undone',
    'file old: undone',
    ...staying,
  ]);
  expect(outcomes({ kind: 'remove-unit', unit: 'web/1' })).toEqual(['file /etc/kept: undone', ...staying]);
});

test.for([
  [file('f'), [{ file: 'f', mode: '0600' }], 'its content is removed, or gets back what it replaced'],
  [file('f'), [{ file: 'f', replace: false }], undefined],
  [file('f', { replace: false }), [], 'is removed, unless it is in use'],
])('from %j to %j, the plan says: %s', async ([before, after, note]) => {
  const change = { kind: 'update-application', application: 'web' };
  const dropped = droppedResources([change], await applicationsOf([before]), await applicationsOf(after));
  expect(dropped?.web[0].note).toBe(note);
});

test("a failed revision's files, and its manifest's, are gone before the service starts again", async () => {
  const etc = scratch();
  const unit = newUnit();
  const good = {
    resources: [file('conf/a', { notify })],
    service: service(`start $(find conf ${etc} -type f | sort | xargs)`),
  };
  const bad = {
    ...good,
    manifest: 'site.pp',
    resources: [...good.resources, file('conf/b', { notify }), file('conf/c'), { exec: 'false' }],
  };
  const first = await unit.specOf(1, good);
  await unit.apply(first);
  await unit.apply(await unit.specOf(2, bad, { 'site.pp': `file { '${etc}/m': content => 'x' }` }));
  expect([unit.report().state, treeOf(etc)]).toEqual(['failed', { m: 'x' }]);
  writeFiles(unit.path('.'), { 'conf/c': 'mine' });

  expect(await unit.apply(first)).toEqual(['start conf/a conf/c']);
  expect(unit.report().steps.map(({ name, message }) => `${name}: ${message}`)).toEqual([
    'undo file conf/c: conf/c stays, since it is no longer as billet wrote it',
    'undo file conf/b: remove conf/b',
    `undo file ${etc}/m: remove ${etc}/m`,
    'restart service: ',
  ]);
  expect(unit.report().message).toContain('conf/c stays');
});
