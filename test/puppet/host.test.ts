import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cpus, release, totalmem } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { apply } from './support.ts';

async function interpolate(text, options?) {
  const { read, output, code } = await apply({ 'site.pp': `file { '@/out': content => "${text}" }` }, options);
  expect(code, output).toBe(0);
  return read('out');
}

test('structured and legacy facts describe this host', async () => {
  const host = execFileSync('uname', ['-n'], { encoding: 'utf8' }).trim().split('.')[0];
  const facts =
    "${facts['kernelrelease']} ${::hostname} ${processorcount} ${facts['memory']['system']['total_bytes']} ${facts['identity']['uid']}";
  expect(await interpolate(facts)).toBe(`${release()} ${host} ${cpus().length} ${totalmem()} ${process.geteuid()}`);
  expect(
    await interpolate("${$osfamily == $facts['os']['family']} ${facts['os']['name'] =~ String[1]} ${'os' in $facts}"),
  ).toBe('true true true');
});

test('a fact is gathered only when it is used', async () => {
  const spy = `const fs = require('node:fs'), { readFileSync } = fs;
    fs.readFileSync = (path, ...rest) => (fs.writeSync(2, 'read ' + path + '\\n'), readFileSync(path, ...rest));`;
  const reads = async (code) =>
    (await apply({ 'site.pp': code, 'spy.cjs': spy }, { env: { NODE_OPTIONS: '--require ./spy.cjs' } })).output;
  const output = await reads("notice($facts['os']['family'])");
  expect(output).toContain('read /etc/os-release');
  expect(output).not.toMatch(/meminfo|cpuinfo|mounts/);
  expect(await reads('notice(1)')).not.toContain('os-release');
});

test('FACTER_ variables set facts, and fqdn_rand gives the numbers that Puppet gives', async () => {
  const text = "${facts['role']} ${fqdn_rand(60)} ${fqdn_rand(1000, 'seed')} ${fqdn_rand(4000000000)}";
  expect(await interpolate(text, { env: { FACTER_ROLE: 'web', FACTER_fqdn: 'vm' } })).toBe('web 50 165 1651544940');
});

test('external facts come from data files, and replace built-in ones but not FACTER_ variables', async () => {
  const files = {
    'modules/site/facts.d/a.txt': 'Role=web\nquery=a=b\nnum=5\n',
    'modules/site/facts.d/b.yaml': 'meta: { Rack: [1, yes] }\nkernel: Mine\nnum: 6\nzone: file\n',
    'modules/site/facts.d/c.JSON': '{ "num": 7.0 }',
    'hiera.yaml': 'version: 5\nhierarchy: [{ name: role, path: "%{facts.role}.yaml" }]',
    'data/web.yaml': 'port: 80',
    'site.pp': "notice($::role, $facts['query'], $meta, $kernel, $num, $zone, lookup('port'))",
  };
  const { output } = await apply(files, {
    args: ['--hiera_config', 'hiera.yaml', 'site.pp'],
    env: { FACTER_zone: 'env' },
  });
  expect(output).toContain('web a=b {Rack => [1, true]} Mine 7.0 env 80\n');
});

test("warns when an environment's hiera.yaml is left unread", async () => {
  const files = { 'manifests/site.pp': '', 'hiera.yaml': 'version: 5' };
  const outputOf = async (...args) => (await apply(files, { args })).output;
  expect(await outputOf('manifests/site.pp')).toContain('warning: hiera.yaml is not read');
  expect(await outputOf('--hiera_config', 'hiera.yaml', 'manifests')).not.toContain('warning');
});

test('applies a catalog that Puppet compiled', async () => {
  const catalog = readFileSync(join(ROOT, 'test/cases/puppet-catalog.json'), 'utf8').replaceAll('/ROOT/', '@/');
  const files = { 'catalog.json': catalog, 'modules/web/files/motd': 'welcome\n' };
  const { code, output, read } = await apply(files, { args: ['--show_diff', '--catalog', 'catalog.json'] });
  expect(code, output).toBe(0);
  expect(['secret', 'deferred', 'motd', 'trace'].map(read)).toEqual([
    'hunter2',
    'a-b',
    'welcome\n',
    'first\nreloaded\n',
  ]);
  expect(output).not.toContain('hunter2');
});

test.for([
  ['Notice: Compiled catalog\n{}', 'it is not JSON'],
  ['[]', 'it has no lists of resources and edges'],
  [
    '{"resources": [{"type": "Mount", "title": "/mnt", "file": "a.pp", "line": 3}]}',
    'a.pp:3:1: billet does not support the resource type mount',
  ],
])('refuses the catalog %j', async ([text, message]) => {
  const { code, output } = await apply({ 'catalog.json': text }, { args: ['--catalog', 'catalog.json'] });
  expect([code, output]).toEqual([1, expect.stringContaining(message)]);
});
