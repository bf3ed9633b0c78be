import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileManifest } from '../../src/formats/puppet/compile.ts';
import { METHODS } from '../../src/formats/puppet/erb/methods/methods.ts';
import { FUNCTIONS } from '../../src/formats/puppet/functions/registry.ts';
import { STDLIB } from '../../src/formats/puppet/functions/stdlib/stdlib.ts';
import { isBilletError } from '../../src/model/errors.ts';
import { ROOT } from '../support/billet.ts';
import { seeded } from '../support/seed.ts';

const RUNS = 1500;

const CASES = join(ROOT, 'test/cases');
const samples = (suffix) =>
  readdirSync(CASES, { recursive: true })
    .filter((name) => name.endsWith(suffix))
    .sort()
    .map((name) => readFileSync(join(CASES, name), 'utf8'));
const oneOf = (words) => fc.constantFrom(...words);
const quoted = (text) => `'${text.replace(/[\\']/g, '\\$&')}'`;

/** Every input either compiles or is refused with a position; and enough do each for that to mean something. */
function survives(programs, runs = RUNS) {
  const outcomes = { compiled: 0, refused: 0 };
  const property = fc.property(programs, (code) => {
    try {
      compileManifest({ code }, { modulepath: [], certname: 'web1', log() {} });
      outcomes.compiled++;
    } catch (error) {
      if (!isBilletError(error)) throw error;
      expect(error.problems[0].position?.line, error.message).toBeGreaterThan(0);
      outcomes.refused++;
    }
  });
  const { seed, numRuns } = seeded(runs);
  fc.assert(property, { seed, numRuns });
  expect(Math.min(outcomes.compiled, outcomes.refused), `seed: ${seed}`).toBeGreaterThan(numRuns / 100);
}

/** A sample with a few stretches replaced by other pieces. */
function damaged(texts, pieces) {
  const edit = fc.tuple(fc.nat(), fc.nat(6), fc.oneof(oneOf(pieces), fc.string({ unit: 'binary', maxLength: 2 })));
  return fc
    .tuple(oneOf(texts), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([sample, edits]) =>
      edits.reduce(
        (text, [at, length, piece]) =>
          text.slice(0, at % (text.length + 1)) + piece + text.slice((at % (text.length + 1)) + length),
        sample,
      ),
    );
}

const MARKS = [...'{}[]()|,;:.?!*/\\"\'$@#=-+<>%\n\r 01', '', '=>', '${', '<%', '<%=', '<%-', '%>', '-%>'];
const PUPPET = [
  ...MARKS,
  ...'@(A) /* -> <| |> +> if else case class define node type function default undef $x File'.split(' '),
];
const RUBY = [
  ...MARKS,
  ...'#{ do end begin rescue ensure if else when while def next return nil @a &. .. %w( &:a'.split(' '),
];

test('damaged manifests', () => {
  survives(damaged(samples('.pp'), PUPPET));
});

test('damaged EPP', () => {
  const templates = [...samples('.epp'), '<%- | $a = 1 | -%>\n<%# b %><% if $a { %><%= "${a}" -%>\n<% } %><%% c'];
  survives(damaged(templates, PUPPET).map((text) => `inline_epp(${quoted(text)})`));
});

test('damaged ERB', () => {
  const variables = "$s = 'text' $n = 5 $f = 1.5 $a = ['b', 'a'] $h = { 'k' => [1] }";
  survives(damaged(samples('.erb'), RUBY).map((text) => `${variables} inline_template(${quoted(text)})`));
});

test('regular expressions', () => {
  const piece = oneOf([
    ...'()[]{}^$.*+?|\\-&,a1Z',
    '(?',
    '(?i)',
    '(?<n>',
    '(?>',
    '[[:alpha:]',
    '\\p{',
    '\\k<n>',
    '\\u',
  ]);
  survives(fc.array(piece, { maxLength: 8 }).map((parts) => `regsubst('a1Z-', ${quoted(parts.join(''))}, '\\1', 'G')`));
});

const SHARED_VALUES = [
  '0',
  '2',
  '-1',
  '9223372036854775807',
  '1.5',
  '1e308',
  "''",
  "'a'",
  "'1'",
  "'%d'",
  "'a.0'",
  'true',
  '/(a)/',
  '[]',
  "[1, 'a']",
  '[[1, 2]]',
  '{}',
  "{ 'a' => [1] }",
];
const PUPPET_TYPES =
  'Integer Float String Array Hash Enum Struct Tuple Variant Optional Pattern Type Sensitive Binary Timestamp Timespan SemVer SemVerRange Regexp Deferred Data File Class Resource'.split(
    ' ',
  );
const puppetValue = oneOf([
  ...SHARED_VALUES,
  ...PUPPET_TYPES,
  'undef',
  'default',
  'Integer[1, 3]',
  "File['/a']",
  'Sensitive(1)',
  'Timespan(1)',
  'Timestamp(1)',
  "SemVer('1.0.0')",
]);

test('every function, with any arguments', () => {
  const name = oneOf([...FUNCTIONS.keys(), ...PUPPET_TYPES]);
  const lambda = oneOf(['', '', '', '|$a| { $a }', '|$a, $b| { $b }']);
  survives(
    fc
      .tuple(name, fc.array(puppetValue, { maxLength: 3 }), lambda)
      .map(([callee, args, block]) => `${callee}(${args}) ${block}`),
  );
});

test('every function of stdlib, with any arguments', () => {
  const calls = fc.tuple(oneOf(Object.keys(STDLIB)), fc.array(puppetValue, { maxLength: 3 }));
  survives(calls.map(([callee, args]) => `notify { 'n': message => ${callee}(${args}) }`));
});

test('every operator and type, with any operands', () => {
  const operand = fc.oneof(
    puppetValue,
    fc
      .tuple(puppetValue, fc.array(puppetValue, { minLength: 1, maxLength: 2 }))
      .map(([target, keys]) => `${target}[${keys}]`),
  );
  const operator = oneOf('+ - * / % << >> < >= == =~ in and ->'.split(' '));
  survives(fc.tuple(operand, operator, operand).map((parts) => `notify { 'n': message => (${parts.join(' ')}) }`));
});

test("every method of ERB's Ruby, on anything", () => {
  const value = oneOf([
    ...SHARED_VALUES,
    'nil',
    ':a',
    '(1..3)',
    '(1..)',
    'Array',
    'Hash',
    'File',
    'Regexp',
    'scope',
    "'a'.match('a')",
    'JSON',
    'YAML',
    'IPAddr',
    "IPAddr.new('::1/64')",
    'scope.to_hash',
  ]);
  const names = Object.values(METHODS)
    .flatMap(Object.keys)
    .flatMap((key) => key.replace(/[A-Z]\w+\./g, '').split(' '));
  const call = fc
    .tuple(value, oneOf(names), fc.array(value, { maxLength: 2 }), oneOf(['', '', '{ |a, b| a }']))
    .map(([receiver, name, args, block]) =>
      /^\w/.test(name)
        ? `(${receiver}).${name}(${args}) ${block}`
        : name[0] === '['
          ? `(${receiver})[${args}]`
          : `(${receiver}) ${name} ${args[0]}`,
    );
  survives(call.map((ruby) => `inline_template(${quoted(`<%= ${ruby} %>`)})`));
});

test('whole programs in ERB', () => {
  const { statements } = fc.letrec((tie) => {
    const form = (...forms) =>
      fc
        .tuple(oneOf(forms), fc.array(tie('value'), { minLength: 3, maxLength: 3 }))
        .map(([text, [a, b, c]]) => text.replace(/\b[ABC]\b/g, (letter) => ({ A: a, B: b, C: c })[letter]));
    const leaf = oneOf([...SHARED_VALUES.slice(0, 3), "'a'", 'nil', 'x', '@a', '@h', '[x, x]', 'f(x)']);
    const compound = form(
      '(A; B)',
      '(x = A)',
      '(A ? B : C)',
      '(A rescue B)',
      '(@a << A)',
      '(@h[A] = B)',
      '(A == B)',
      '"#{A}#{B}"',
      '[A, B].flatten',
      '(A).to_yaml',
      '(A).to_json',
      'Array(A).map { |x| B }',
      'Array(A).each do |x| B; rescue; C end',
      '(raise A)',
      '(next A)',
      '(break A)',
      'begin; A; rescue => x; B; ensure; C; end',
      '(case A when B then C end)',
      '(scope.setvar("v", A))',
      'scope.function_pick([A, B])',
    );
    return {
      value: fc.oneof({ maxDepth: 4, depthSize: 'large' }, leaf, compound, compound),
      statements: form('<% x = 1; def f(x) A end %><%= B %><%= C %>'),
    };
  });
  survives(
    statements.map((text) => `$a = [1] $h = {} notify { 'n': message => [inline_template(${quoted(text)}), $a, $h] }`),
    Math.ceil(RUNS / 3),
  );
});
