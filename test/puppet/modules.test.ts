import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compileManifest } from '../../src/formats/puppet/compile.ts';
import { apply } from './support.ts';

function evaluate(code) {
  const notices = [];
  compileManifest({ code }, { modulepath: [], log: (_level, { message }) => notices.push(message) });
  return notices.join('\n');
}
const render = (ruby) => evaluate(`notice(inline_template(@(END)))\n${ruby}\n|- END`);

describe("a module's Ruby function", () => {
  const RUBY = { 'modules/m/lib/puppet/functions/m/shout.rb': '', 'modules/m/lib/puppet/parser/functions/old.rb': '' };

  test('can be supplied by another module, in Puppet or in JavaScript', async () => {
    const { output } = await apply({
      ...RUBY,
      'modules/site/lib/billet/functions/m/shout.pp': 'function m::shout(String $text) { upcase($text) }',
      'modules/site/lib/billet/functions/helper.cjs': 'exports.twice = (n) => n * 2;',
      'modules/site/lib/billet/functions/old.js': `const { twice } = require('./helper.cjs');
        module.exports = function ({ sizes }, secret) {
          return { sizes: sizes.map(twice), loud: this.call('m::shout', this.call('getvar', 'word')), none: null, secret };
        };`,
      'modules/site/lib/billet/functions/pick.js': 'module.exports = () => "mine";',
      'site.pp': `$word = 'hi'
        notice(old({ 'sizes' => [2, 0.75] }, Sensitive('x')), pick(1), inline_template('<%= scope.call_function("m::shout", ["a"]) %>'))`,
    });
    expect(output).toContain(
      '{sizes => [4, 1.5], loud => HI, none => , secret => Sensitive [value redacted]} mine A\n',
    );
  });

  test.for([
    ['module.exports = () => {\n  throw new Error("no way");\n};', 'old.js:2:9: old() failed: no way'],
    ['\nmodule.exports = (;', 'old.js:2:1: old() failed: Unexpected token'],
    ['const x = 1;', 'old.js:1:1: this file must set module.exports to the function old'],
    ['module.exports = async () => 1;', 'site.pp:1:1: old() failed: it gave a Promise'],
  ])('that is faulty says where: %s', async ([text, message]) => {
    const { code, output } = await apply({ 'modules/site/lib/billet/functions/old.js': text, 'site.pp': 'old()' });
    expect([code, output]).toEqual([1, expect.stringContaining(message)]);
  });

  test('is shipped for apache and memcached', () => {
    expect(evaluate("notice([undef, 'False', true, 'Full', 0].map |$it| { apache::bool2httpd($it) })")).toBe(
      '[Off, Off, On, Full, 0]',
    );
    expect(evaluate("notice(memcached::max_memory('512'), memcached::max_memory('0%'))")).toBe('512 0');
  });
});

test.for([
  ["pick(undef, '')", 'pick() needs one value'],
  ["validate_re('a', '^b', 'say b')", 'say b'],
  ["validate_absolute_path('/a', ['b'])", "expects an absolute path, not 'b'"],
  ["validate_integer('7', 5)", '7 is above 5'],
  ["validate_legacy(Boolean, 'validate_bool', 'true')", 'validate_bool() expects a Boolean'],
  ["str2bool('perhaps')", "cannot take 'perhaps' for true or false"],
  ['range(1, 99999999)', 'passes the limit'],
  ["package { 'a': ensure => latest } ensure_packages('a')", 'cannot declare Package[a]'],
  ["ensure_resource('nothing', 'a')", 'unknown resource type nothing'],
])('stdlib refuses %s', ([code, message]) => {
  expect(() => evaluate(code)).toThrow(message);
});

test.for([
  ['1.2.3', '1.0.0 - 1.2', true],
  ['0.2.0', '^0.1.0', false],
  ['2.1.0', '~> 1.2 || 2.x', true],
  ['1.3.0-rc.1', '>=1.0.0', false],
  ['1.3.0-rc.10', '>=1.3.0-rc.9', true],
])('the version %s is in the range %s: %s', ([version, range, expected]) => {
  expect(evaluate(`notice(SemVer('${version}') =~ SemVerRange('${range}'))`)).toBe(String(expected));
});

test.for([
  ["SemVer('v1.2.3')", "'v1.2.3' is not a semantic version"],
  ["SemVer('1.2')", "'1.2' is not a semantic version"],
  ["SemVerRange('newest')", "'newest' is not a range of versions"],
])('%s is refused', ([code, message]) => {
  expect(() => evaluate(code)).toThrow(message);
});

test('a manifest may define a function or a type that billet has from a module', () => {
  expect(evaluate("function pick($a) { 'own' } define cron($at) { notice($at) } cron { 'x': at => pick(1) }")).toBe(
    'own',
  );
});

test('a collector of exported resources warns, and realises nothing', () => {
  const code = "define d { notice('realised') } @d { 'x': } D <<| |>>";
  expect(evaluate(code)).toMatch(/^no exported D is collected: [^\n]*$/);
});

test("rescue takes what Ruby would raise, but neither billet's refusals nor its limits", () => {
  expect(render("<%= Integer('x') rescue 'bad' %>")).toBe('bad');
  expect(() => render("<%= 'a'.unpack('C') rescue 'bad' %>")).toThrow('does not support the method unpack');
  expect(() => render('<% begin; while true do end; rescue Exception; end %>')).toThrow('passes the limit');
  expect(() => render('<% def f() f; ensure f end; f %>')).toThrow('passes the limit');
  expect(() => render("<% require 'socket' %>")).toThrow('does not support the library socket');
});

describe('facts.d', () => {
  test('runs programs, and takes null for a fact that the host lacks', async () => {
    const { output } = await apply({
      'modules/m/lib/facter/rack.rb': 'Facter.add(:rack) {}',
      'modules/m/facts.d/a.sh': '#!/bin/sh\necho Room=7; echo url=http://a/?b=c',
      'modules/m/facts.d/b': '#!/bin/sh\necho \'{ "disk": { "count": 2 }, "rack": null }\'',
      'modules/m/facts.d/b.bak': '#!/bin/sh\nexit 1',
      'site.pp': "notice($room, $url, $facts['disk']['count'] + 1, $facts['rack'] == undef)",
    });
    expect(output).toContain('7 http://a/?b=c 3 true\n');
  });

  test('stops at a program that fails', async () => {
    const { code, output } = await apply({
      'modules/m/facts.d/a.sh': '#!/bin/sh\necho no disk >&2; exit 3',
      'site.pp': 'notice($kernel)',
    });
    expect([code, output]).toEqual([1, expect.stringContaining('facts.d/a.sh: it exited with status 3 (no disk)')]);
  });
});

describe('--check-support', () => {
  const args = ['--check-support', '--certname', 'web1', 'site.pp'];

  test('lists everything, in every branch, module and template, and changes nothing', async () => {
    const files = {
      'site.pp': `node 'web1' { file { '@/made': ensure => file } }
node 'db1' {
  include m
  @@host { 'db1': }
}`,
      'modules/m/manifests/init.pp': `class m($rubyversion = 1, $kind = 'a') inherits m::base {
  if false { mount { '/a': } }
  include "m::kind::\${kind}"
  m::item { 'a': }
  notice($rubyversion, $::rack, template("\${module_name}/a.erb"), epp('m/b'))
}`,
      'modules/m/manifests/base.pp': 'class m::base { User { purge_ssh_keys => true } }',
      'modules/m/manifests/item.pp':
        "define m::item { package { $name: provider => gem }\ncreate_resources('widget', {}) }",
      'modules/m/manifests/kind/a.pp': 'class m::kind::a { m::shout() }',
      'modules/m/manifests/kind/b.pp': 'class m::kind::b { { }',
      'modules/m/manifests/unused.pp': "class m::unused { generate('x') }",
      'modules/m/templates/a.erb': "<%= @a.pack('C') %><%= Socket.name %>\n<%= scope.function_template(['m/c.erb']) %>",
      'modules/m/templates/b.epp': "<%= $facts['ec2_metadata'] %>",
      'modules/m/templates/c.erb': "<% require 'resolv' %><%= File.read('/a') %><%= @a.sort! %>",
      'modules/m/hiera.yaml': 'version: 4',
      'modules/m/lib/puppet/functions/m/shout.rb': '',
      'modules/m/lib/puppet/type/widget.rb': '',
      'modules/m/lib/facter/rack.rb': 'Facter.add(:rack) {}',
    };
    const { code, output, root } = await apply(files, { args });
    expect(output.replace(/modules\/m\/|billet does not support |( in modules|;).*/g, '').split('\n')).toEqual([
      'hiera.yaml:1:1: Hiera before version 5',
      'manifests/base.pp:1:24: the attribute "purge_ssh_keys" of user',
      'manifests/init.pp:2:14: the resource type mount',
      'manifests/init.pp:5:24: facts that a program works out, such as rack',
      'manifests/item.pp:1:35: provider => gem for package',
      'manifests/item.pp:2:1: resource types written in Ruby, such as widget',
      'manifests/kind/a.pp:1:20: functions written in Ruby, such as m::shout()',
      expect.stringMatching(/^manifests\/kind\/b.pp:1:\d+: syntax error/),
      'templates/a.erb:1:8: the method pack in ERB',
      'templates/a.erb:1:24: the constant Socket in ERB',
      expect.stringMatching(/^templates\/b.epp:1:\d+: the fact ec2_metadata/),
      'templates/c.erb:1:4: the library resolv in ERB',
      'templates/c.erb:1:32: the method read of File in ERB',
      'site.pp:4:3: exported resources',
      '',
      'billet cannot run the code in 14 places.',
      "This host's catalog can be applied.",
      '',
    ]);
    expect([code, existsSync(join(root, 'made'))]).toEqual([1, false]);
  });

  test('passes code that billet can run, and reports what only evaluating shows', async () => {
    const site = (provider) => ({ 'site.pp': `$how = '${provider}' package { 'jq': provider => $how }` });
    expect(await apply(site('apt'), { args })).toMatchObject({
      code: 0,
      output: expect.stringContaining('shows nothing'),
    });
    const { code, output } = await apply(site('gem'), { args: ['--json', ...args] });
    expect(code).toBe(1);
    expect(JSON.parse(output)).toMatchObject({
      unsupported: [],
      here: [{ message: expect.stringContaining('"gem"'), position: { line: 1 } }],
    });
  });
});
