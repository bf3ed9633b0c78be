// The same manifests on two fresh hosts: one under real Puppet, and one under billet.
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT } from '../../support/billet.ts';
import { newNetwork } from '../hosts/network.mjs';
import { confineFacter, linkModules } from './compare.ts';

const here = (name) => readFileSync(join(import.meta.dirname, name), 'utf8');
const COMMANDS = { puppet: 'env LANG=C.UTF-8 puppet apply --color false', billet: 'node /share/dist/billet.cjs apply' };

const UNCHANGED = { status: 0, output: expect.stringMatching(/^\d+ unchanged/m) };

let network;
const hosts = {};

/** Gives the detailed exit status, and what was printed. */
async function apply(tool, manifest, host = hosts[tool]) {
  const command = `${COMMANDS[tool]} --detailed-exitcodes --modulepath /share/modules /share/${manifest}`;
  const output = await host.run(`${command} 2>&1 || status=$?; echo "\${status-0}"`);
  return { status: Number(output.trim().split('\n').at(-1)), output };
}

/** Each entry's kind, mode, owner, group and target, then each file's text, without Puppet's dated headers. */
const snapshot = (host, paths) =>
  host.run(`find ${paths} -printf '%p %y %m %u %g %l\\n' | sort
    find ${paths} -type f | sort | xargs grep -aHv '^# HEADER:\\|^# (.*installed on'`);

const get = (host, url, name = 'www.example.org') =>
  host.run(
    `node -e 'http.get(process.argv[1], { headers: { host: process.argv[2] } }, (it) => it.pipe(process.stdout))' "$@"`,
    url,
    name,
  );

beforeAll(async () => {
  network = await newNetwork();
  const { share } = network;
  cpSync(join(ROOT, 'dist'), join(share, 'dist'), { recursive: true });
  linkModules(join(share, 'modules'));
  // One manifest, since each start of Puppet costs seconds.
  writeFileSync(
    join(share, 'site.pp'),
    ['manifests/haproxy.pp', 'manifests/apache.pp', 'types.pp'].map(here).join('\n'),
  );
  // There is no route out, so the two packages are packed again, to be installed from a directory.
  const pack = 'dpkg-repack -d-Znone apache2 haproxy && dpkg-scanpackages . >Packages';
  execFileSync('sh', ['-ec', pack], { cwd: share, stdio: 'pipe' });

  for (const tool of Object.keys(COMMANDS)) {
    hosts[tool] = await network.add({ systemd: true });
    confineFacter(hosts[tool].path(''));
    await hosts[tool].run(`
      rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/* /var/lib/man-db/auto-update
      echo 'deb [trusted=yes] file:/share ./' >/etc/apt/sources.list
      echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/lab
      # These hosts have no journal, and the unit of haproxy mounts its socket.
      touch /dev/log
      apt-get update -qq
      apt-get purge -qq -y apache2 haproxy
      rm -rf /etc/apache2 /etc/haproxy /var/www /var/lib/haproxy /usr/sbin/policy-rc.d
      ${here('types.sh')}`);
  }
}, 600_000);

afterAll(() => network?.close());

test('haproxy, apache and the types that edit files leave what Puppet leaves, and then stay as they are', async () => {
  const [theirs, ours] = await Promise.all([apply('puppet', 'site.pp'), apply('billet', 'site.pp')]);
  expect.soft(theirs.status, theirs.output).toBe(2);
  expect.soft(ours.status, ours.output).toBe(2);
  expect(ours.output).toMatch(/Package\[haproxy\]: install/);
  expect(ours.output).toMatch(/Package\[httpd\]: install/);

  const paths =
    '/etc/apache2 /etc/haproxy /etc/default/haproxy /var/www /srv/types /home/plain /var/spool/cron/crontabs';
  const expected = await snapshot(hosts.puppet, paths);
  expect(expected).toContain('server web2 127.0.0.4:8002');
  expect.soft(await snapshot(hosts.billet, paths)).toBe(expected);

  const { billet } = hosts;
  expect(await billet.run('systemctl is-active apache2 haproxy')).toBe('active\nactive\n');
  await expect.poll(() => get(billet, 'http://127.0.0.1/').catch(String)).toBe('shop\n');
  await expect.poll(() => get(billet, 'http://127.0.0.1:9000/').catch(String)).toContain('Statistics Report');

  expect.soft(await apply('billet', 'site.pp')).toEqual(UNCHANGED);
  // A host that Puppet has set up needs nothing either.
  expect(await apply('billet', 'site.pp', hosts.puppet)).toEqual(UNCHANGED);
}, 600_000);
