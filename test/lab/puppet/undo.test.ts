// Undoing what only root can do. These are here for the cron package.
import { execFileSync } from 'node:child_process';
import { chownSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { adopt } from '../../../src/converge/converge.ts';
import { treeOf, unit } from '../../converge/support.ts';
import { blueprint } from '../../deploy/support.ts';
import { scratch } from '../../support/billet.ts';
import { newHome } from '../../support/home.ts';

if (process.env.BILLET_LAB !== 'sealed') throw new Error('These tests change the machine: use `npm run lab`.');

const sh = (script) => execFileSync('sh', ['-ec', script], { encoding: 'utf8', stdio: 'pipe' }).trim();
const tableOf = (user) => sh(`crontab -u ${user} -l`);

test('cron jobs go back as they were, and one that was removed stays away', async () => {
  const user = 'lab-undo-cron';
  const table = '* 4 * * * by-hand\n# Puppet Name: old\nA=1\n1 * * * * old';
  sh(`useradd ${user}; printf '${table}\n# Puppet Name: retired\n2 * * * * retired\n' | crontab -u ${user} -`);
  const job = (name, parameters) => ['cron', name, { user, ...parameters }];
  const others = [
    job('adopted', { command: 'by-hand', hour: 4 }),
    job('old', { minute: 2, environment: ['B=1', 'C=1'] }),
    job('retired', { ensure: 'absent' }),
  ];
  const { run } = unit();
  await run([...others, job('new', { command: 'new', minute: 5, hour: 6 })]);
  await run([...others, job('new', { command: 'new', minute: 5 })]);
  expect(tableOf(user)).toContain('\n5 * * * * new');
  await run([]);
  expect(tableOf(user)).toBe(table);
});

test('a job that an agent without an inventory made is removed', async () => {
  const user = 'lab-undo-old';
  sh(`useradd ${user}`);
  const parameters = { user, command: 'old' };
  const { run, root, stateDir } = unit();
  await run([['cron', 'job', parameters]]);
  rmSync(join(stateDir, 'inventory'), { recursive: true });
  await adopt({ resources: [{ type: 'cron', title: 'job', parameters }] }, { stateDir, unit: { dir: root, env: {} } });
  await run([]);
  expect(tableOf(user)).toBe('');
});

test('keys go back as they were, and one that was revoked stays away', async () => {
  const user = 'lab-undo-keys';
  const keys = `~${user}/.ssh/authorized_keys`;
  sh(`useradd -m ${user}; mkdir ~${user}/.ssh; printf 'ssh-rsa AAAA admin\nssh-rsa BBBB former\n' >${keys}`);
  const key = (name, parameters) => ['ssh_authorized_key', name, { user, type: 'rsa', ...parameters }];
  const { run } = unit();
  await run([key('admin', { key: 'CCCC' }), key('former', { ensure: 'absent' }), key('new', { key: 'DDDD' })]);
  expect(sh(`cat ${keys}`)).toBe('ssh-rsa CCCC admin\nssh-rsa DDDD new');
  await run([]);
  expect(sh(`cat ${keys}`)).toBe('ssh-rsa AAAA admin');
});

test('a file gets its owner back', async () => {
  const etc = scratch({ replaced: 'old', owned: 'old' });
  const paths = ['replaced', 'owned'].map((name) => join(etc, name));
  for (const path of paths) chownSync(path, 12, 34);
  const { run } = unit();
  const root = { owner: 'root', group: 'root' };
  await run([
    ['file', paths[0], { content: 'new', ...root }],
    ['file', paths[1], root],
  ]);
  await run([]);
  expect(paths.map((path) => `${statSync(path).uid}:${statSync(path).gid}`)).toEqual(['12:34', '12:34']);
});

test('what units on two machines of one host share goes with the last of them', async () => {
  const user = 'lab-undo-shared';
  sh(`useradd ${user}`);
  const etc = scratch({ conf: 'old' });
  const resources = [
    { cron: 'job', user, command: 'shared' },
    { file: join(etc, 'conf'), content: 'new' },
  ];
  const home = newHome(blueprint({ web: { units: 2, resources } }));
  await home.ok('deploy', 'app.yaml');
  await home.ok('remove-unit', 'web/0', '--yes');
  expect([tableOf(user), treeOf(etc)]).toEqual([expect.stringContaining('shared'), { conf: 'new' }]);
  await home.ok('destroy', 'app', '--yes');
  expect([tableOf(user), treeOf(etc)]).toEqual(['', { conf: 'old' }]);
});
