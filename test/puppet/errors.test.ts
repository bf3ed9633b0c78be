import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BilletError, formatProblem } from '../../src/model/errors.ts';
import { applyInProcess } from '../support/apply.ts';
import { scratch, writeFiles } from '../support/billet.ts';
import { apply } from './support.ts';

const FIRST = "file { '@/changed': ensure => file }\n";
const MODULE = {
  'modules/m/lib/puppet/functions/m/shout.rb': '',
  'modules/m/lib/puppet/type/widget.rb': '',
  'modules/m/lib/facter/rack.rb': 'Facter.add(:rack) {}',
  'modules/m/facts.d/site.sh': 'echo room=7\n',
  'modules/m/templates/reads.erb': "text\n<%= File.read('/etc/hostname') %>",
  'modules/m/templates/runs.erb': '<%= `id` %>',
  'modules/m/templates/self.erb': "<%= scope.function_template(['m/self.erb']) %>",
  'modules/m/manifests/stray.pp': "class m::stray {}\nnotify { 'n': }",
};

async function expectRefusal(files, message, options?) {
  const { code, output, root } = await apply(files, options);
  expect(output).toContain(message);
  expect(code).toBe(1);
  expect(existsSync(join(root, 'changed'))).toBe(false);
  return output;
}

/** What a run in this process is refused with, as the command would print it. */
async function refusalOf(code) {
  const root = scratch(MODULE);
  writeFiles(root, { 'site.pp': (FIRST + code).replaceAll('@/', `${root}/`) });
  const args = ['--modulepath', join(root, 'modules'), join(root, 'site.pp')];
  const error = await applyInProcess(args, join(root, 'state')).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(BilletError);
  expect(existsSync(join(root, 'changed'))).toBe(false);
  return error.problems.map(formatProblem).join('\n').replaceAll(`${root}/`, '');
}

/** The first row also goes through the built command. */
function refuses(rows) {
  test.for(rows)('%s', async ([code, message]) => {
    expect(await refusalOf(code)).toContain(message);
  });
  test('through the built command', async () => {
    const [code, message] = rows[0];
    await expectRefusal({ ...MODULE, 'site.pp': FIRST + code }, message);
  });
}

describe('refuses by name what is not supported, before any change', () => {
  refuses([
    ["@@file { '/x': }", 'site.pp:2:1: billet does not support exported resources'],
    ["mount { 'x': }", 'site.pp:2:1: billet does not support the resource type mount'],
    ["widget { 'x': }", '2:1: billet does not support resource types written in Ruby, such as widget in modules/m/lib'],
    ['$x = m::shout()', '2:6: billet does not support functions written in Ruby, such as m::shout() in modules/m/lib'],
    [
      "$x = $facts['rack']",
      '2:6: billet does not support facts that a program works out, such as rack in modules/m/lib',
    ],
    ['$x = $::room', '2:6: billet does not support facts that a program works out, such as room in modules/m/facts.d'],
    ["$x = 'rack' in $facts", 'billet does not support facts that a program works out, such as rack'],
    ["$x = $facts['ec2_metadata']", '2:6: billet does not support the fact ec2_metadata'],
    ["$x = generate('/bin/true')", '2:6: billet does not support the function generate()'],
    [
      "file { '/x': source => 'puppet://server/modules/m/x' }",
      '2:1: billet does not support sources on a Puppet server',
    ],
    ["notify { 'x': schedule => 'daily' }", '2:1: billet does not support the metaparameter schedule'],
    ["$x = template('m/reads.erb')", 'reads.erb:2:10: billet does not support the method read of File in ERB'],
    ["$x = template('m/runs.erb')", 'runs.erb:1:5: billet does not support "`" in ERB'],
    ["$x = inline_template('<%= {}.merge({}, {}) %>')", 'billet does not support merge with 2 arguments in ERB'],
    ["$x = inline_template('<%= 3.14.floor(1) %>')", 'billet does not support floor with 1 argument in ERB'],
  ]);

  test('Hiera backends and versions', async () => {
    const options = { args: ['--hiera_config', 'hiera.yaml', 'site.pp'] };
    const eyaml = 'version: 5\nhierarchy: [{name: secrets, lookup_key: eyaml_lookup_key, path: a}]';
    await expectRefusal({ 'site.pp': FIRST, 'hiera.yaml': eyaml }, 'the Hiera backend eyaml_lookup_key', options);
    await expectRefusal({ 'site.pp': FIRST, 'hiera.yaml': ':backends: [yaml]' }, 'Hiera before version 5', options);
  });
});

describe('points at a mistake', () => {
  refuses([
    ["file { '/x': mode => '0644'\n  owner => 'a' }", '3:3: syntax error: expected ",", ";" or "}", found "owner"'],
    ['$x = @("END")\n  a ${1 / 0}\n  | END', 'site.pp:3:9: cannot divide by zero'],
    ["file { '@/changed': }", '2:1: cannot declare File[changed]: it is already declared at site.pp:1'],
    [
      "class a (Array[Integer] $p) {}\nclass { 'a': p => [1, 'x'] }",
      '3:1: Class[A]: $p index 1 expects Integer, not a String',
    ],
    [
      'include m::absent',
      '2:1: cannot find the class m::absent: it should be defined in modules/m/manifests/absent.pp',
    ],
    ['include m::stray', "stray.pp:2:1: a module's file may hold only definitions"],
    ['$x = ‘a’', '2:6: syntax error: ‘ is a typographic quote'],
  ]);

  test('without showing a value that may be secret', async () => {
    const code = "class a (Integer $password) {}\nclass { 'a': password => 'hunter2' }";
    expect(await expectRefusal({ 'site.pp': FIRST + code }, 'expects Integer')).not.toContain('hunter2');
  });
});

describe('stops at a stated limit', () => {
  refuses([
    ['function f() { f() } f()', '2:16: cannot go on: this passes the limit of 250 nested calls'],
    ["$x = template('m/self.erb')", 'the limit of 250 nested calls'],
    ['define d { d { "${title}x": } } d { \'x\': }', 'the limit of 1000 levels of defined types'],
    ['Integer[1, 9223372036854775807].each |$i| { }', 'the limit of 1000000 items'],
    ['$x = 64.reduce([1]) |$a, $i| { $a + $a }', 'the limit of 1000000 items'],
    ['$x = 64.reduce(\'x\') |$a, $i| { "${a}${a}" }', 'the limit of 64000000 characters'],
    ["$x = inline_template('<% while true do end %>')", 'the limit of 100000 iterations of a while loop'],
    [`$x = 1000000.each |$i| { ${'$i and '.repeat(20)} $i }`, 'the limit of 10000000 evaluation steps'],
  ]);

  test('deep nesting', async () => {
    await expectRefusal({ 'site.pp': `${FIRST}$x = ${'['.repeat(100_000)}` }, 'the limit of 200 levels');
    await expectRefusal({ 'site.pp': `${FIRST}$x = 1${' + 1'.repeat(100_000)}` }, 'it is nested too deeply');
  });
});

test.for([
  ['UTF-8 with a mark', Buffer.from("\ufeffnotify { 'é': }"), 'site.pp:1:1: this file starts with a byte-order mark'],
  ['UTF-16', Buffer.from("\ufeffnotify { 'é': }", 'utf16le'), 'site.pp:1:1: cannot read this file: it is UTF-16'],
  [
    'Latin-1',
    Buffer.from("\nnotify { 'é': }", 'latin1'),
    'site.pp:2:11: cannot read this file: it has a byte that is not valid UTF-8',
  ],
])('names the encoding of a manifest in %s', async ([, bytes, message]) => {
  await expectRefusal({ 'site.pp': bytes }, message);
});
