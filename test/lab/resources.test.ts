import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, cpSync, existsSync, lstatSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { site, unit } from '../converge/support.ts';
import { ROOT, scratch, writeFiles } from '../support/billet.ts';

if (process.env.BILLET_LAB !== 'sealed') throw new Error('These tests change the machine: use `npm run lab`.');

const sh = (script) => execFileSync('sh', ['-ec', script], { encoding: 'utf8', stdio: 'pipe' }).trim();
const ownerOf = (path) => `${lstatSync(path).uid}:${lstatSync(path).gid}`;

describe('package', () => {
  const REPOSITORY = '/srv/lab-repository';
  const CALLS = '/srv/lab-apt-calls';
  const stateOf = (name) =>
    sh(`dpkg-query -W -f '\${db:Status-Status} \${Version}' ${name} 2>/dev/null || echo unknown`);
  const installs = () => readFileSync(CALLS, 'utf8').split('\n').length - 1;

  function publish(name, version, { control = '', files = {} } = {}) {
    const fields = `Package: ${name}\nVersion: ${version}\nArchitecture: all\nMaintainer: lab\nDescription: lab\n${control}`;
    const tree = join(REPOSITORY, `${name}_${version}`);
    writeFiles(tree, { 'DEBIAN/control': fields, ...files });
    sh(`dpkg-deb -Znone --build ${tree} ${tree}.deb`);
    const deb = `Filename: ./${name}_${version}.deb\nSize: ${lstatSync(`${tree}.deb`).size}`;
    const sum = sh(`sha256sum ${tree}.deb`).slice(0, 64);
    writeFileSync(join(REPOSITORY, 'Packages'), `${fields}${deb}\nSHA256: ${sum}\n\n`, { flag: 'a' });
  }

  beforeAll(() => {
    sh('rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*');
    writeFileSync('/etc/apt/sources.list', `deb [trusted=yes] copy:${REPOSITORY} ./\n`);
    writeFileSync('/etc/apt/apt.conf.d/lab', `DPkg::Pre-Invoke { "echo >> ${CALLS}"; };\n`);
    for (const name of ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j']) publish(`lab-${name}`, '1');
    for (const version of ['1', '2']) {
      publish('lab-app', version, { files: { 'etc/lab.conf': version, 'DEBIAN/conffiles': '/etc/lab.conf\n' } });
    }
    publish('lab-broken', '1', { files: { 'DEBIAN/postinst': '#!/bin/sh\ntest -e /srv/lab-mended\n' } });
    const crash = '#!/bin/sh\n[ -e /srv/lab-crashed ] || { touch /srv/lab-crashed; kill -9 $PPID; }\n';
    publish('lab-crash', '1', { files: { 'DEBIAN/postinst': crash } });
    publish('lab-provider', '1', { control: 'Provides: lab-virtual\n' });
  });

  test('fetches missing lists, installs neighbours in one call, and then calls apt no more', async () => {
    const { apply } = site();
    const manifest = `
      class more { package { 'lab-b': } }
      package { ['lab-a', 'dpkg']: }
      include more
      package { 'lab-c': }
      package { 'lab-d': require => Package['lab-a'] }`;
    expect(await apply(manifest, ['--noop'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('4 would change'),
    });
    expect(stateOf('lab-a')).toBe('unknown');
    expect(await apply(manifest)).toMatchObject({ code: 2, stderr: '' });
    expect(['a', 'b', 'c', 'd'].map((name) => stateOf(`lab-${name}`))).toEqual(Array(4).fill('installed 1'));
    expect([(await apply(manifest)).code, installs()]).toEqual([0, 2]);
  });

  test('one unknown package fails alone, and owes nothing', async () => {
    const { report, lines } = site();
    const { resources, owed } = await report(`
      package { 'lab-e': notify => Exec['good'] }
      package { 'lab-.+': notify => Exec['bad'] }
      package { 'lab-f': }
      exec { 'good': command => '/bin/echo good >> @/trace', refreshonly => true }
      exec { 'bad': command => '/bin/echo bad >> @/trace', refreshonly => true }`);
    expect(resources.map(({ state }) => state)).toEqual(['changed', 'failed', 'changed', 'changed', 'skipped']);
    expect(resources[1].output.join()).toContain('Unable to locate package');
    expect([lines('trace'), owed, stateOf('lab-g')]).toEqual([['good'], [], 'unknown']);
  });

  test('pins, upgrades, downgrades, removes and purges, and keeps an edited file', async () => {
    const { apply } = site();
    const step = async (ensure) => {
      const manifest = `package { 'app': name => 'lab-app', ensure => '${ensure}' }`;
      return [(await apply(manifest)).code, (await apply(manifest)).code, stateOf('lab-app')];
    };
    expect(await step('1')).toEqual([2, 0, 'installed 1']);
    writeFileSync('/etc/lab.conf', 'edited');
    expect(await step('present')).toEqual([0, 0, 'installed 1']);
    expect(await step('latest')).toEqual([2, 0, 'installed 2']);
    expect(await step('1')).toEqual([2, 0, 'installed 1']);
    expect(await step('absent')).toEqual([2, 0, 'config-files 1']);
    expect(readFileSync('/etc/lab.conf', 'utf8')).toBe('edited');
    expect(await step('purged')).toEqual([2, 0, 'unknown']);
  });

  test('a half-installed package fails, owes its refresh, and is finished by a later run', async () => {
    const { report } = site();
    const manifest = `package { 'lab-broken': } ~> exec { '/bin/true': refreshonly => true }`;
    expect(await report(manifest)).toMatchObject({ failed: true, owed: ['Exec[/bin/true]'] });
    writeFileSync('/srv/lab-mended', '');
    expect(await report(manifest)).toMatchObject({ failed: false, changed: true, owed: [] });
  });

  test('finishes what dpkg was doing when it died', async () => {
    const { apply } = site();
    const manifest = `package { 'lab-crash': }`;
    expect([(await apply(manifest)).code, (await apply(manifest)).code]).toEqual([4, 2]);
    expect(stateOf('lab-crash')).toBe('installed 1');
  });

  test('a virtual package is not reported as installed for ever', async () => {
    expect((await site().apply(`package { 'lab-virtual': }`)).stderr).toContain('name one that provides it');
  });

  test("waits for dpkg's lock", async () => {
    const { path, read, start } = site();
    const hold = `DPkg::Pre-Invoke::=touch ${path('held')}; until [ -e ${path('go')} ]; do sleep 0.05; done`;
    const holder = spawn('apt-get', ['install', '-y', '-o', hold, 'lab-g'], { stdio: 'ignore' });
    const released = once(holder, 'exit');
    await expect.poll(() => read('held')).toBe('');
    const { result, done } = start(`package { 'lab-h': }`, ['--debug']);
    await expect.poll(() => result.stderr).toContain('is another process using it?');
    writeFileSync(path('go'), '');
    await released;
    expect([(await done).code, stateOf('lab-h')]).toEqual([2, 'installed 1']);
  });

  test('units that want one package at the same time install it once', async () => {
    const before = installs();
    const results = await Promise.all([unit(), unit(), unit()].map(({ one }) => one('package', 'lab-i')));
    expect(results.map(({ state }) => state).sort()).toEqual(['changed', 'unchanged', 'unchanged']);
    expect(installs()).toBe(before + 1);
  });

  test('without root, is content with what is installed and says why it cannot do more', async () => {
    const { apply, home } = site();
    const copy = scratch();
    cpSync(join(ROOT, 'dist'), copy, { recursive: true });
    chownSync(join(home, '..'), 65534, 65534);
    const nobody = { uid: 65534, gid: 65534, cwd: '/', program: join(copy, 'billet.cjs') };
    expect((await apply(`package { 'dpkg': } user { 'root': ensure => present }`, [], nobody)).code).toBe(0);
    const { code, stderr } = await apply(`package { 'lab-j': }`, [], nobody);
    expect([code, stderr]).toEqual([4, expect.stringContaining('cannot install lab-j: that needs root')]);
  });
});

describe('accounts', () => {
  test('are made before what needs them, changed, and removed', async () => {
    const { apply, path, read } = site();
    const twice = async (manifest) => {
      const first = await apply(manifest, ['--debug']);
      expect([first.code, (await apply(manifest)).code], first.stderr).toEqual([2, 0]);
      expect(first.stdout + first.stderr).not.toContain('salt');
    };
    const manifest = `
      exec { '/usr/bin/id > @/own/id': user => 'labuser', cwd => '@/own', creates => '@/own/id' }
      file { '@/own': ensure => directory, owner => 'labuser', group => 'labmain' }
      file { '@/tool': content => '', owner => 'labuser', mode => '4755' }
      user { 'labuser': uid => 4100, gid => 'labmain', groups => ['labextra'], home => '/home/labuser',
        managehome => true, shell => '/bin/sh', comment => 'Lab User', password => '$6$salt$hash', expiry => '2099-01-02' }
      group { 'labmain': gid => 4200; 'labextra': gid => 4201; 'labsystem': ensure => present, system => true }`;
    expect((await apply(manifest, ['--noop'])).code).toBe(0);
    expect(sh('getent passwd labuser || echo none')).toBe('none');
    await twice(manifest);
    expect(read('own/id')).toBe('uid=4100(labuser) gid=4200(labmain) groups=4200(labmain),4201(labextra)\n');
    expect(sh('getent passwd labuser')).toBe('labuser:x:4100:4200:Lab User:/home/labuser:/bin/sh');
    expect(sh('getent shadow labuser | cut -d: -f2,8')).toBe('$6$salt$hash:47118');
    expect([ownerOf(path('own')), lstatSync(path('tool')).mode & 0o7777]).toEqual(['4100:4200', 0o4755]);

    await twice(
      `user { 'labuser': groups => 'labsystem', home => '/home/moved', managehome => true, expiry => absent }`,
    );
    expect([sh('id -Gn labuser'), existsSync('/home/moved/.profile')]).toEqual(['labmain labextra labsystem', true]);
    await twice(`group { 'labextra': gid => 4202 } user { 'labuser': groups => 'labextra', membership => inclusive }`);
    expect(sh('id -G labuser')).toBe('4200 4202');
    await twice(`user { 'labuser': ensure => absent, managehome => true } group { 'labmain': ensure => absent }`);
    expect([sh('getent passwd labuser || getent group labmain || echo none'), existsSync('/home/moved')]).toEqual([
      'none',
      false,
    ]);
  });

  test('a user takes the group of its name, and keeps one uid when several processes add it at once', async () => {
    sh('groupadd -g 4300 labshared');
    const manifest = `user { 'labshared': ensure => present } -> file { '@/mine': content => '', owner => labshared }`;
    const sites = [site(), site(), site(), site()];
    const results = await Promise.all(sites.map(({ apply }) => apply(manifest)));
    expect(results.map(({ code }) => code)).toEqual([2, 2, 2, 2]);
    for (const { path } of sites) expect(ownerOf(path('mine'))).toBe(`${sh('id -u labshared')}:0`);
    expect(sh('id -g labshared')).toBe('4300');
  });
});

describe('ownership', () => {
  test('is set through a tree but not through its links, and outlasts new content', async () => {
    const { apply, path } = site({ 'tree/sub/x': '', outside: '', kept: 'old' });
    sh(`ln -s ../outside ${path('tree/link')}; chown 7:8 ${path('kept')}`);
    const { code, stderr } = await apply(`
      file { '@/tree': recurse => true, owner => 'nobody', group => 12 }
      file { '@/kept': content => 'new' }
      file { '@/orphan': content => '', owner => 'no-such-user' }`);
    expect([code, stderr]).toEqual([6, expect.stringContaining('there is no user "no-such-user"')]);
    const names = ['tree', 'tree/sub/x', 'tree/link', 'outside', 'kept'];
    expect(names.map((name) => ownerOf(path(name)))).toEqual(['65534:12', '65534:12', '65534:12', '0:0', '7:8']);
  });

  test("what is made in a unit's directory is its user's, unless the resource says otherwise", async () => {
    const { run, path } = unit({ owner: { uid: 7, gid: 8 } });
    const outside = join(scratch(), 'outside');
    await run([
      ['file', 'a/b', { content: '' }],
      ['file', 'link', { target: 'a' }],
      ['archive', 'app', { source: scratch({ 'x/y': '' }) }],
      ['file', 'roots', { content: '', owner: 'root' }],
      ['file', outside, { content: '' }],
    ]);
    for (const name of ['a', 'a/b', 'link', 'app', 'app/x', 'app/x/y']) expect(ownerOf(path(name))).toBe('7:8');
    expect([ownerOf(path('roots')), ownerOf(outside)]).toEqual(['0:8', '0:0']);
  });
});

test('an archive leaves a volume that is mounted in its directory, and refuses to change it', async ({
  onTestFinished,
}) => {
  const { one, path, read } = unit();
  const release = (files) => one('archive', 'app', { source: scratch(files) });
  const volume = site({ upload: 'precious', '.keep': '' });
  await release({ v: '1', 'var/my data/.keep': '' });
  sh(`mount --bind ${volume.root} '${path('app/var/my data')}'`);
  onTestFinished(() => sh(`umount '${path('app/var/my data')}'`));
  expect((await release({ v: '2', 'var/my data/.keep': '' })).state).toBe('changed');
  expect((await release({ v: '3' })).state).toBe('changed');
  for (const clash of ['var/my data/upload', 'var']) {
    expect((await release({ v: '4', [clash]: '' })).message).toContain(`mounted at ${path('app/var/my data')}`);
  }
  expect(['v', 'var/my data/upload', 'var/my data/.keep'].map((name) => read(`app/${name}`))).toEqual([
    '3',
    'precious',
    '',
  ]);
});

test('a file that is a mount point is edited in place, even with a space in its path', async () => {
  const { apply, path, read } = site({ real: 'a\n', 'my hosts': '' });
  execFileSync('mount', ['--bind', path('real'), path('my hosts')]);
  onTestFinished(() => execFileSync('umount', [path('my hosts')]));
  expect((await apply("file_line { 'b': path => '@/my hosts', line => 'b' }")).code).toBe(2);
  expect(read('real')).toBe('a\nb\n');
});

test('a full disk fails the file, keeps the old content and leaves nothing behind', async () => {
  const { apply, path, read } = site({ big: 'x'.repeat(1 << 20), 'disk/.keep': '' });
  sh(`mount -t tmpfs -o size=64k tmpfs ${path('disk')}; echo old > ${path('disk/conf')}`);
  onTestFinished(() => sh(`umount ${path('disk')}`));
  const { stderr } = await apply(`file { '@/disk/conf': source => '@/big' }`);
  expect(stderr).toContain(`cannot change ${path('disk/conf')}: no space left on device`);
  expect([read('disk/conf'), sh(`ls -A ${path('disk')}`)]).toEqual(['old\n', 'conf']);
});

test('systemd starts, enables, restarts with a changed unit file, masks, and explains a failure', async () => {
  const { lines, root, manifest, home } = site();
  const systemd = spawn('bash', [join(import.meta.dirname, 'systemd.sh')], { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(async () => {
    systemd.stdin.end();
    await once(systemd, 'exit');
    rmSync('/etc/systemd/system/lab.service', { force: true });
  });
  const pid = String((await once(systemd.stdout, 'data'))[0]).trim();
  const inside = (script) => sh(`nsenter -t ${pid} --all ${script} 2>&1 || echo "status $?"`);
  await expect.poll(() => inside('systemctl is-active lab.target')).toBe('active');
  const apply = (word, attributes) => {
    const text = `[Unit]\nDefaultDependencies=no\n[Service]\nExecStartPre=/bin/sh -c "echo ${word} >> ${root}/trace; test ${word} != broken"\nExecStart=/bin/sleep 600\n[Install]\nWantedBy=lab.target\n`;
    const file = `file { '/usr/lib/systemd/system/lab.service': content => '${text}' }`;
    writeFileSync(manifest, `${file} ~> service { 'lab': ${attributes} }`);
    return inside(`env BILLET_HOME=${home} ${process.execPath} ${join(ROOT, 'dist/billet.cjs')} apply ${manifest}`);
  };
  const state = () => inside('systemctl show lab --value -p ActiveState -p UnitFileState').split('\n').sort().join(' ');
  const up = 'ensure => running, enable => true';

  expect(apply('one', up)).toContain('2 changed');
  expect(apply('one', up)).toContain('2 unchanged');
  expect([state(), lines('trace')]).toEqual(['active enabled', ['one']]);
  apply('two', up);
  expect(lines('trace')).toEqual(['one', 'two']);
  apply('two', 'ensure => stopped, enable => false');
  expect(state()).toBe('disabled inactive');
  apply('three', 'enable => mask');
  expect([state(), lines('trace')]).toEqual(['inactive masked', ['one', 'two']]);
  apply('three', up);
  expect([state(), lines('trace')]).toEqual(['active enabled', ['one', 'two', 'three']]);

  // This start reads its configuration, and lasts until a run has found it under way and asked for a start too.
  const slow = `[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/sleep 600
    ExecStartPre=/bin/sh -c "cat ${root}/conf >> ${root}/read; until test -e ${root}/go; do sleep 0.05; done"`;
  writeFileSync(join(root, 'slow.service'), slow);
  inside(`systemctl link --runtime ${root}/slow.service`);
  const applyWhileStarting = async (attributes) => {
    writeFileSync(join(root, 'conf'), 'old\n');
    writeFileSync(join(root, 'read'), '');
    inside('systemctl start --no-block slow');
    await expect.poll(() => lines('read')).toEqual(['old']);
    writeFileSync(manifest, `file { '${root}/conf': content => "new\\n" } ~> service { 'slow': ${attributes} }`);
    inside(`env BILLET_HOME=${home} ${process.execPath} ${join(ROOT, 'dist/billet.cjs')} apply ${manifest}`);
    return [inside('systemctl show slow --value -p ActiveState'), lines('read')];
  };
  expect(await applyWhileStarting('ensure => stopped')).toEqual([
    expect.stringMatching(/^(inactive|failed)$/),
    ['old'],
  ]);
  const release = `ensure => running, start => '/bin/touch ${root}/go && systemctl start slow'`;
  expect(await applyWhileStarting(release)).toEqual(['active', ['old', 'new']]);

  expect(apply('broken', up)).toMatch(/systemctl restart exited with status 1.*Job for lab.service failed/s);
});
