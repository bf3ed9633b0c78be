import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { site } from '../../converge/support.ts';
import { writeFiles } from '../../support/billet.ts';

if (process.env.BILLET_LAB !== 'sealed') throw new Error('These tests change the machine: use `npm run lab`.');

const sh = (script) => execFileSync('sh', ['-ec', script], { encoding: 'utf8', stdio: 'pipe' }).trim();

test('with no systemd, a service is run by its init script', async () => {
  const { apply, lines, root } = site();
  writeFiles('/etc/init.d', {
    'lab-init': `#!/bin/sh
### BEGIN INIT INFO
# Provides: lab-init
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
[ $1 = status ] || echo $1 >>${root}/trace
case $1 in start) touch ${root}/up;; stop) rm ${root}/up;; status) test -e ${root}/up;; esac`,
  });
  const run = async (word, attributes) =>
    (await apply(`file { '@/conf': content => ${word} } ~> service { 'lab-init': ${attributes} }`)).code;
  const links = () => sh('ls /etc/rc2.d | grep lab-init | cut -c1');
  const up = 'ensure => running, enable => true';
  expect([await run('a', up), await run('a', up), links()]).toEqual([2, 0, 'S']);
  await run('b', up);
  await run('c', `${up}, hasrestart => true`);
  expect([await run('c', 'ensure => stopped, enable => false'), links()]).toEqual([2, 'K']);
  expect(lines('trace')).toEqual(['start', 'stop', 'start', 'restart', 'stop']);
});

test("a link in a user's home does not lead a key to another file", async () => {
  const { apply, path, read } = site({ 'other/authorized_keys': 'as it was\n' });
  sh(`useradd -m lab-keys; ln -s ${path('other')} ~lab-keys/.ssh`);
  const manifest = "ssh_authorized_key { 'k': user => 'lab-keys', type => 'ssh-ed25519', key => 'AAAA' }";
  expect(await apply(manifest)).toMatchObject({ code: 4, stderr: expect.stringContaining('it is a link') });
  sh(`cd ~lab-keys; rm .ssh; mkdir .ssh; ln -s ${path('other/authorized_keys')} .ssh`);
  expect(await apply(manifest)).toMatchObject({ code: 4, stderr: expect.stringContaining('it is a link') });
  expect(read('other/authorized_keys')).toBe('as it was\n');
});

test("another user's link leads an edit or a tidy only to what that user owns", async () => {
  const { apply, path, read } = site({ 'roots/old/f': 'a=1\n', 'theirs/real/old/f': 'a=1\n' });
  sh(`cd ${path('theirs')}; ln -s ../roots out; ln -s ../roots/old/f file; ln -s real in; chown -hR nobody .`);
  const { stderr } = await apply(`
    file_line { 'a': path => '@/theirs/file', line => b }
    ini_setting { 'a': path => '@/theirs/out/old/f', setting => a, value => 2 }
    host { 'a': target => '@/theirs/file', ip => '10.0.0.1' }
    ssh_authorized_key { 'a': target => '@/theirs/out/old/f', user => root, type => rsa, key => 'AAAA' }
    tidy { '@/theirs/out/old': recurse => true }
    file_line { 'own': path => '@/theirs/in/old/f', line => b }`);
  expect(stderr.match(/which is not that user's/g)).toHaveLength(5);
  expect([read('roots/old/f'), read('theirs/real/old/f')]).toEqual(['a=1\n', 'a=1\nb\n']);
});

test('cron starts a crontab, takes over the same job written by hand, and quotes a list', async () => {
  const { apply } = site();
  sh('useradd lab-cron');
  const job = (name, command) => `cron { '${name}': user => 'lab-cron', command => ${command}, hour => 4 }`;
  expect((await apply(job('list', `['date', '+%F', "it's"]`))).code).toBe(2);
  sh("(crontab -u lab-cron -l; echo '*  4 * * *  backup') | crontab -u lab-cron -");
  expect([(await apply(job('backup', 'backup'))).code, (await apply(job('backup', 'backup'))).code]).toEqual([2, 0]);
  expect(sh('crontab -u lab-cron -l').split('\n')).toEqual([
    '# Puppet Name: list',
    String.raw`* 4 * * * 'date' '+'\%'F' 'it'\''s'`,
    '# Puppet Name: backup',
    '* 4 * * * backup',
  ]);
});

test('a file that is mounted, as /etc/hosts is in a container, is edited in place', async ({ onTestFinished }) => {
  const { apply, path, read } = site({ real: '127.0.0.1 localhost\n', hosts: '' });
  sh(`mount --bind ${path('real')} ${path('hosts')}`);
  onTestFinished(() => sh(`umount ${path('hosts')}`));
  expect((await apply("host { 'db': ip => '10.0.0.5', target => '@/hosts' }")).code).toBe(2);
  expect(read('real')).toBe('127.0.0.1 localhost\n10.0.0.5\tdb\n');
});
