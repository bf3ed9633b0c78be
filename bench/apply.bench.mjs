// `billet apply` beside Puppet and CFEngine: whole commands, on 80% files, 10% links, 5% directories and 5% notified execs.
// As root it runs in the sealed lab, where the other two are installed. Otherwise it measures billet alone.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BILLET, median, report, timed } from './measure.mjs';

const sealed = process.env.BILLET_LAB === 'sealed';
if (!sealed && process.getuid() === 0) {
  const lab = (name) => fileURLToPath(new URL(`../test/lab/${name}`, import.meta.url));
  execFileSync('bash', [lab('install.sh'), 'puppet-agent', 'cfengine3', 'iproute2'], { stdio: 'inherit' });
  const inside = [lab('sealed.sh'), process.execPath, fileURLToPath(import.meta.url)];
  process.exit(spawnSync('bash', inside, { stdio: 'inherit' }).status ?? 1);
}

const range = (length) => Array.from({ length }, (_, index) => index);

/** Each directory has 16 files and 2 links, and its first file notifies its exec. */
function workload(root, size) {
  return range(size / 20).map((n) => {
    const directory = `${root}/d${n}`;
    return {
      id: n,
      directory,
      files: range(16).map((i) => ({ path: `${directory}/f${i}`, content: `setting ${n} is ${i}` })),
      links: range(2).map((i) => ({ path: `${directory}/l${i}`, target: `${directory}/f${i}` })),
      command: `/bin/echo ran >> ${directory}/trace`,
    };
  });
}

function manifestOf(groups) {
  const lines = groups.flatMap(({ id, directory, files, links, command }) => [
    `file { '${directory}': ensure => directory, mode => '0755' }`,
    ...files.map(({ path, content }, i) => {
      const notify = i === 0 ? `, notify => Exec['e${id}']` : '';
      return `file { '${path}': ensure => file, mode => '0644', content => '${content}'${notify} }`;
    }),
    ...links.map(({ path, target }) => `file { '${path}': ensure => link, target => '${target}' }`),
    `exec { 'e${id}': command => '${command}', refreshonly => true }`,
  ]);
  return `${lines.join('\n')}\n`;
}

function policyOf(groups) {
  const files = groups.flatMap(({ id, directory, files, links }) => [
    `"${directory}/." create => "true", perms => mode("0755");`,
    ...files.map(({ path, content }, i) => {
      const notify = i === 0 ? `, classes => repaired("e${id}")` : '';
      return `"${path}" create => "true", perms => mode("0644"), content => "${content}"${notify};`;
    }),
    ...links.map(({ path, target }) => `"${path}" link_from => link("${target}");`),
  ]);
  const commands = groups.map(({ id, command }) => `e${id}:: "${command}" contain => shell;`);
  return `body common control { bundlesequence => { "main" }; }
body perms mode(m) { mode => "$(m)"; rxdirs => "false"; }
body classes repaired(c) { promise_repaired => { "$(c)" }; }
body link_from link(t) { source => "$(t)"; link_type => "symlink"; }
body contain shell { useshell => "useshell"; }
bundle agent main {\nfiles:\n${files.join('\n')}\ncommands:\n${commands.join('\n')}\n}\n`;
}

const tools = {
  billet: { text: manifestOf, name: 'site.pp', command: (file) => [process.execPath, BILLET, 'apply', file] },
  Puppet: {
    text: manifestOf,
    name: 'site.pp',
    command: (file) => ['puppet', 'apply', '--modulepath', dirname(file), file],
  },
  CFEngine: { text: policyOf, name: 'site.cf', command: (file) => ['cf-agent', '--no-lock', '--file', file] },
};

/** Fails unless everything is in place, and each exec has run exactly once. */
function check(groups) {
  for (const { directory, files, links } of groups) {
    assert.equal(fs.statSync(directory).mode & 0o7777, 0o755);
    assert.equal(fs.readFileSync(`${directory}/trace`, 'utf8'), 'ran\n');
    for (const { path, target } of links) assert.equal(fs.readlinkSync(path), target);
    for (const { path, content } of files) {
      assert.deepEqual([fs.readFileSync(path, 'utf8'), fs.statSync(path).mode & 0o7777], [content, 0o644]);
    }
  }
}

/** One first run on an empty directory, then some unchanged ones. */
function round(tool, size, repeats) {
  const base = fs.mkdtempSync(join(tmpdir(), 'billet-bench-'));
  try {
    const groups = workload(join(base, 'root'), size);
    const file = join(base, tool.name);
    fs.mkdirSync(join(base, 'root'));
    fs.writeFileSync(file, tool.text(groups), { mode: 0o600 });
    execFileSync('sync', ['-f', base]);
    const [first, ...unchanged] = range(1 + repeats).map(() => {
      const { status, stderr, ms } = timed(tool.command(file), {
        env: { ...process.env, BILLET_HOME: `${base}/home` },
      });
      assert.equal(status, 0, stderr);
      check(groups);
      return ms;
    });
    return { first, unchanged };
  } finally {
    fs.rmSync(base, { recursive: true });
  }
}

if (sealed) {
  const config = '/etc/facter/facter.conf';
  fs.mkdirSync(dirname(config), { recursive: true });
  fs.writeFileSync(config, 'facts : { blocklist : [ "EC2", "GCE", "az_metadata", "cloud", "hypervisors" ] }\n');
} else console.log('  Puppet and CFEngine run only in the lab, which needs root.');

const contenders = [
  ['billet', 1000, 5],
  ['billet', 10_000, 3],
  ...(sealed
    ? [
        ['Puppet', 1000, 1],
        ['CFEngine', 1000, 5],
      ]
    : []),
].map(([name, size, repeats]) => ({ name, size, repeats, rounds: [] }));
// In turns, so that a busy spell falls on all of them.
for (const _ of range(3))
  for (const { name, size, repeats, rounds } of contenders) rounds.push(round(tools[name], size, repeats));

const [billet, large, puppet, cfengine] = contenders.map(({ name, size, rounds }) => {
  const first = median(rounds.map((each) => each.first));
  const unchanged = median(rounds.flatMap((each) => each.unchanged));
  report(`${name}, ${size} resources, first run`, first, 'ms');
  report(`${name}, ${size} resources, unchanged`, unchanged, 'ms');
  return { first, unchanged };
});
report('ten times the resources, first run', large.first / billet.first, 'times as long', { atMost: 10 });
report('ten times the resources, unchanged', large.unchanged / billet.unchanged, 'times as long', { atMost: 10 });
if (sealed) {
  report('against Puppet, first run', puppet.first / billet.first, 'times as fast', { atLeast: 10 });
  report('against Puppet, unchanged', puppet.unchanged / billet.unchanged, 'times as fast', { atLeast: 25 });
  report('against CFEngine, unchanged', cfengine.unchanged / billet.unchanged, 'times as fast', { atLeast: 2 });
}
