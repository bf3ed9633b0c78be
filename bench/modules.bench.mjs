// An unchanged run with Debian's apache module, two virtual hosts and a running server: billet beside Puppet.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { newNetwork } from '../test/lab/hosts/network.mjs';
import { BILLET, median, report, timed } from './measure.mjs';

const lab = (name) => fileURLToPath(new URL(`../test/lab/${name}`, import.meta.url));

if (process.getuid() !== 0) {
  console.log('  This runs only in the lab, which needs root.');
  process.exit();
}
if (process.env.BILLET_LAB !== 'sealed') {
  const lists = ['puppet/puppet', 'hosts/hosts', 'sealed'].map((name) =>
    fs.readFileSync(lab(`${name}.packages`), 'utf8'),
  );
  execFileSync('bash', [lab('install.sh'), ...lists.join('\n').split('\n').filter(Boolean)], { stdio: 'inherit' });
  const inside = [lab('sealed.sh'), process.execPath, fileURLToPath(import.meta.url)];
  process.exit(spawnSync('bash', inside, { stdio: 'inherit' }).status ?? 1);
}

const network = await newNetwork();
try {
  const { share } = network;
  fs.cpSync(dirname(BILLET), join(share, 'dist'), { recursive: true, preserveTimestamps: true });
  fs.copyFileSync(lab('puppet/manifests/apache.pp'), join(share, 'site.pp'));
  // Only what apache needs, since Puppet works out the facts of every module that it sees.
  fs.mkdirSync(join(share, 'modules'));
  for (const name of ['apache', 'concat', 'stdlib'])
    fs.symlinkSync(`/usr/share/puppet/modules/${name}`, join(share, 'modules', name));
  const host = await network.add({ systemd: true });
  await host.run(`mkdir -p /etc/facter
    echo 'facts : { blocklist : [ "EC2", "GCE", "az_metadata", "cloud", "hypervisors" ] }' >/etc/facter/facter.conf`);

  const apply = (tool, expected) => {
    const flags = ['apply', '--detailed-exitcodes', '--modulepath', '/share/modules', '/share/site.pp'];
    const { status, stdout, stderr, ms } = timed(host.enter('LANG=C.UTF-8', ...tool, ...flags));
    assert.equal(status, expected, stdout + stderr);
    return ms;
  };
  const tools = { billet: ['node', '/share/dist/billet.cjs'], Puppet: ['puppet'] };
  apply(tools.billet, 2);
  // In turns, so that a busy spell falls on both.
  const rounds = Array.from({ length: 3 }, () => Object.values(tools).map((tool) => apply(tool, 0)));
  const [billet, puppet] = Object.keys(tools).map((name, index) => {
    const ms = median(rounds.map((round) => round[index]));
    report(`${name}, the apache module, unchanged`, ms, 'ms');
    return ms;
  });
  report('against Puppet, the apache module', puppet / billet, 'times as fast', { atLeast: 10 });
} finally {
  await network.close();
}
