// Debian's modules, unchanged, under real Puppet and under billet.
import { cpSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { checkCatalog } from '../../../src/converge/converge.ts';
import { compileManifest } from '../../../src/formats/puppet/compile.ts';
import { billet, scratch } from '../../support/billet.ts';
import { billetsCatalog, compileWithPuppet, linkModules, puppetsCatalog } from './compare.ts';

const MANIFESTS = join(import.meta.dirname, 'manifests');
const DEFAULTS = {
  ntp: 'include ntp',
  chrony: 'include chrony',
  // It has no main class.
  logrotate: 'include logrotate::base',
  // Its main template reads a variable that has been out of its reach since Puppet 3.
  rsyslog: 'include rsyslog::params $modules = $rsyslog::params::modules include rsyslog',
  haproxy: 'include haproxy',
  apache: 'include apache',
  memcached: 'include memcached',
};
const names = [
  ...Object.keys(DEFAULTS).map((name) => `${name}-defaults`),
  ...readdirSync(MANIFESTS).map((file) => file.replace('.pp', '')),
];

const directory = mkdtempSync(join(tmpdir(), 'billet-catalogs-'));
const modules = linkModules(join(directory, 'modules'));

beforeAll(() => {
  cpSync(MANIFESTS, directory, { recursive: true });
  for (const [name, code] of Object.entries(DEFAULTS)) writeFileSync(join(directory, `${name}-defaults.pp`), code);
  writeFileSync(join(directory, 'bare-rsyslog.pp'), 'include rsyslog');
  compileWithPuppet(modules, directory);
}, 600_000);

const run = (...args) => billet(['apply', '--modulepath', modules, ...args], { env: { BILLET_HOME: scratch() } });

test.for(names)("%s: the catalog is Puppet's, and billet has all that it needs", (name) => {
  const expected = puppetsCatalog(directory, name);
  expect(expected.length).toBeGreaterThan(5);
  expect(billetsCatalog(modules, directory, name)).toEqual(expected);
  checkCatalog(compileManifest({ path: join(directory, `${name}.pp`) }, { modulepath: [modules], log() {} }));
});

test('rsyslog alone fails on the line on which it fails under Puppet', () => {
  expect(() => puppetsCatalog(directory, 'bare-rsyslog')).toThrow(/rsyslog.conf.erb\s+Line: 7\b/);
  expect(() => billetsCatalog(modules, directory, 'bare-rsyslog')).toThrow('rsyslog.conf.erb:7:');
});

test('a catalog that Puppet compiled, with concat in it, calls for the same changes', async () => {
  const changes = async (...args) => {
    const { resources } = JSON.parse((await run('--noop', '--json', '--show_diff', ...args)).stdout);
    return resources.map(({ type, title, state, changes }) => ({ type, title, state, changes }));
  };
  const compiled = await changes('--catalog', join(directory, 'haproxy.json'));
  expect(compiled).toEqual(await changes(join(directory, 'haproxy.pp')));
  expect(JSON.stringify(compiled)).toContain('+  server web2 127.0.0.4:8002');
});

test('--check-support finds in the apache module only what other systems use', async () => {
  const { code, stdout } = await run('--check-support', '--json', join(directory, 'apache.pp'));
  const { unsupported, here } = JSON.parse(stdout);
  expect([code, here]).toEqual([1, []]);
  expect(unsupported.map(({ message }) => /zypper|yumrepo/.exec(message)?.[0] ?? message)).toEqual([
    'zypper',
    'yumrepo',
  ]);
});
