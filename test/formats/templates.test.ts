import { describe, expect, test } from 'vitest';
import { fill } from '../../src/formats/template/template.ts';
import { definition, errors, read, web } from './support.ts';

const INPUTS = 'inputs: { key: { secret: true, generate: true }, word: { default: hi }, unused: { default: 1 } }';

describe('inputs', () => {
  const text = web('options: { a: "{{ inputs.a }}" }', 'inputs: { a: { default: byDefault, env: A } }');
  const remembered = { location: { type: 'local' }, inputs: { a: 'kept', gone: 1 }, secrets: ['key'] };
  const files = { 'in.yaml': 'a: fromFile', line: 'one\r\n', lines: 'one\ntwo\n' };

  test.each([
    [{}, 'byDefault'],
    [{ remembered }, 'kept'],
    [{ remembered, env: { A: 'fromEnv' } }, 'fromEnv'],
    [{ remembered, env: { A: 'fromEnv' }, inputs: 'in.yaml' }, 'fromFile'],
    [{ remembered, inputs: 'in.yaml', input: ['a=x=y'] }, 'x=y'],
    [{ input: ['a=@$HERE/line'] }, 'one'],
    [{ input: ['a=@$HERE/lines'] }, 'one\ntwo\n'],
    [{ input: ['a=@@home'] }, '@home'],
    [{ input: ['a=12'] }, '12'],
    [{ input: ['a={{ inputs.key }}'] }, '{{ inputs.key }}'],
  ])('%j gives %j', async (options, value) => {
    const { applications, inputs } = await read(text, { files, ...options });
    expect(applications.web.definition.options.a).toBe(value);
    expect(inputs).toEqual(value === 'byDefault' ? {} : { a: value });
  });

  test.each([
    ['default: true', 'no', false],
    ['default: 2', '3', 3],
    ['default: 1.9', '1.10', '1.10'],
    ['type: number', '1.10', 1.1],
    ['type: mapping', '{ a: [1] }', { a: [1] }],
  ])('with %s, %s is read as %j', async (declaration, given, value) => {
    const { inputs } = await read(web('', `inputs: { a: { ${declaration} } }`), { input: [`a=${given}`] });
    expect(inputs.a).toEqual(value);
  });

  test("a secret's value stays out of the blueprint, and need not be given twice", async () => {
    const secret = web('env: { KEY: "{{ inputs.key }}" }', 'inputs: { key: { secret: true } }');
    const { blueprint, secretValues } = await read(secret, { input: ['key=hunter2'] });
    expect(secretValues).toEqual({ key: 'hunter2' });
    expect(JSON.stringify(blueprint)).not.toContain('hunter2');
    expect((await read(secret, { remembered })).blueprint).toEqual(blueprint);
  });

  test.each([
    ['a: {}', {}, 'input "a" has no value; give --input a=VALUE'],
    ['a: { secret: true, env: A }', {}, 'give --input a=VALUE, or set A'],
    ['a: { secret: true, default: b }', {}, 'a secret cannot have a default'],
    ['a: { generate: true }', {}, 'only a secret can be generated'],
    ['a: { type: integer }', { input: ['a=many'] }, 'input "a" must be a whole number, not "many"'],
    ['size: { default: 1 }', { input: ['szie=2'] }, 'unknown input "szie"; did you mean "size"?'],
    ['a: { default: 1 }', { input: ['hunter2'] }, 'cannot read an --input: write NAME=VALUE or NAME=@FILE'],
    ['a: { type: mapping }', { input: ['a={ $template: b }'] }, 'the key "$template" is reserved'],
  ])('refuses { %s } with %j', async (inputs, options, message) => {
    expect(await errors(web('', `inputs: { ${inputs} }`), options)).toEqual([expect.stringContaining(message)]);
  });
});

describe('when a file is read', () => {
  test('what is known is filled in, and the rest keeps only the inputs that it uses', async () => {
    const { inputs, secrets, options, workload } = await definition(
      `
      options: { loud: "{{ inputs.word | upcase }}", hosts: "{{ peers | map: 'address' }}" }
      env: { NOW: "{{ options.loud }}{{ inputs.unused }}", LATER: "{{ inputs.word }}{{ inputs.key }}" }`,
      INPUTS,
    );
    expect({ inputs, secrets }).toEqual({ inputs: { word: 'hi' }, secrets: { key: 0 } });
    expect(fill(options, { peers: [{ address: 'a' }] })).toEqual({ loud: 'HI', hosts: ['a'] });
    expect(workload.env).toEqual({ NOW: 'HI1', LATER: { $template: '{{ inputs.word }}{{ inputs.key }}' } });
  });

  test('a command written as text is left alone, with a warning if it looks like a template', async () => {
    const { applications, warnings } = await read(
      web(`hooks:\n  install: echo {{ inputs.word }}\n  remove: ps -f '{{.Id}}'`, INPUTS),
    );
    expect(applications.web.definition.workload.hooks.install.run).toBe('echo {{ inputs.word }}');
    expect(warnings).toEqual([expect.stringContaining('app.yaml:4:21: a command written as text is never a template')]);
  });

  test.each([
    ['{{ input.word }}', 'unknown name "input"; did you mean "inputs"?'],
    ['{% if inputs.wrod %}{% endif %}', 'unknown input "wrod"; did you mean "word"?'],
    ['{{ options.a }}', 'unknown option "a"'],
    ['{{ ports.htp }}', 'unknown port "htp"; did you mean "http"?'],
    ['{{ needs.bd }}', 'unknown need "bd"; did you mean "db"?'],
    ['{{ needs.db.address }}', 'needs.db is a list of units; loop over it, or write needs.db.first.address'],
    ['{{ needs.db[0].host }}', 'unknown unit field "host"'],
    ['{{ unit.adress }}', 'unknown unit field "adress"; did you mean "address"?'],
    ['{{ inputs.word.a }}', '"inputs.word.a" is not defined'],
    ['{{ inputs.word | shout }}', 'Liquid has no filter "shout"'],
    ['{% if true %}', 'not closed'],
    ["{% include 'app.yaml' %}", 'tag "include" not found'],
  ])('%s is refused', async (template, message) => {
    const text = web(`user: "${template}"\nports: { http: 80 }\nneeds: { db: optional }`, INPUTS);
    expect(await errors(text)).toEqual([expect.stringContaining(message)]);
  });

  test('loop variables, and a port asked for in brackets, are not unknown', async () => {
    const template =
      "{% for peer in peers %}{{ peer.name }}{{ forloop.index }}{% endfor %}:{{ ports['tls'] | default: 1 }}";
    const { workload } = await definition(`user: "${template}"`);
    expect(fill(workload.user, { peers: [{ name: 'a' }], ports: {} })).toBe('a1:1');
  });

  test('an error is placed inside a block or a template file', async () => {
    const keys =
      'resources:\n  - file: a\n    content: |\n      one\n      two {{ nope }}\n  - { file: b, template: b }';
    const lines = await errors(web(keys), { files: { b: 'one\n\n  {{ unit.nope }}' } });
    expect(lines.map((line) => line.split(': ')[0])).toEqual(['app.yaml:7:18', 'b:3:6']);
  });

  test.each([
    ['service: { start: [run, "{{ inputs.key }}"] }', 'anyone on the host could read the secret "key"'],
    ['service: { start: [run, "{{ inputs | json }}"] }', 'anyone on the host could read the secret "key"'],
    [
      'options: { a: "x{{ inputs.key }}" }\nhooks: { install: [run, "{{ options.a }}"] }',
      'could read the secret "key"',
    ],
    ['units: "{{ inputs.key }}"', '"units" is shown in plans, so it cannot use the secret "key"'],
    ['resources: [{ file: "{{ inputs.key }}" }]', 'a title is shown in logs'],
    ['ports: { a: "{{ unit.slot }}" }', 'it can use only inputs and options, not unit.slot'],
    ['options: { a: "{{ unit.slot }}" }\nconstraints: "cores={{ options.a }}"', 'not unit.slot'],
    ['options: { a: 1, b: "{{ options.a }}" }', 'options cannot be used here'],
    ['units: "{{ inputs.word }}"', '"units" must be a whole number from 0 to 100000, not "hi"'],
  ])('%j is refused', async (keys, message) => {
    expect(await errors(web(keys, INPUTS))).toEqual([expect.stringContaining(message)]);
  });

  test('a secret cannot reach a command line through an export', async () => {
    const text = (name) => `
      ${INPUTS}
      applications:
        db: { recipe: postgresql, options: { password: "{{ inputs.key }}" } }
        web: { needs: { db: required }, service: { start: [run, "{{ needs.db.first.exports.${name} }}"] } }
      relations: [[web, db]]`;
    expect(await errors(text('password'))).toEqual([expect.stringContaining('db\'s secret export "password"')]);
    expect(await errors(text('database'))).toEqual([]);
  });
});

describe('fill', () => {
  test('reads only templates as templates, once, and touches only what they use', () => {
    const scope = {
      inputs: { a: '{{ peers }}' },
      get peers() {
        throw new Error('touched');
      },
    };
    expect(fill({ a: ['{{ peers }}', { $template: '<{{ inputs.a }}>' }] }, scope)).toEqual({
      a: ['{{ peers }}', '<{{ peers }}>'],
    });
  });

  test('names the place of an undefined name', () => {
    expect(() =>
      fill({ resources: [{}, { content: { $template: '{{ needs.db[0].port }}' } }] }, { needs: { db: [] } }),
    ).toThrow('cannot fill in resources[1].content: "needs.db.0" is not defined');
  });

  test('does not reach what a value inherits', () => {
    expect(() => fill({ $template: '{{ unit.constructor }}' }, { unit: {} })).toThrow('is not defined');
  });
});

describe('a default with no type', () => {
  const declared = 'inputs: { on: { default: true }, zones: { default: [a] }, version: { default: 15 } }';

  test('makes "no" false in a file of inputs, and leaves a version free', async () => {
    const files = { 'in.yaml': 'on: no\nversion: 15.2-rc' };
    expect((await read(web('', declared), { files, inputs: 'in.yaml' })).inputs).toEqual({
      on: false,
      version: '15.2-rc',
    });
  });

  test('makes "off" false in an option', async () => {
    const files = { 'r/recipe.yaml': 'options: { debug: { default: true } }' };
    expect((await definition('recipe: ./r\noptions: { debug: off }', '', { files })).options).toEqual({ debug: false });
  });

  test.each([
    ['on=nope', 'input "on" must be true or false, not "nope"'],
    ['zones=a,b', 'input "zones" must be a list, not "a,b"'],
  ])('refuses %s', async (pair, message) => {
    expect(await errors(web('', declared), { input: [pair] })).toEqual([expect.stringContaining(message)]);
  });
});

test('a mapping is never written as text, unless as JSON', () => {
  const scope = { db: [{ port: 1 }] };
  for (const $template of ['at {{ db.first }}', '{{ db }}']) {
    expect(() => fill({ $template }, scope)).toThrow('a mapping cannot be written as text');
  }
  expect(fill({ $template: '{{ db | json }}{{ nil }}{{ empty }}' }, scope)).toBe('[{"port":1}]');
  expect(fill({ $template: '{{ db }}', typed: true }, scope)).toEqual(scope.db);
});

test.each([
  ['env: { A: "{{ unit.name | uppcase }}" }', '', 'Liquid has no filter "uppcase" (did you mean "upcase"?)'],
  ['env: { A: "{{ .Labels.job }}" }', '', 'for braces that are only text, put {% raw %}'],
  ['', 'inputs: { word: hi }', '"word" must be a mapping with keys such as type, default,'],
  ['scale: 3', '', '"scale" must be a mapping with keys such as min, max,'],
  ['ports: [80]', '', '"ports" must be a mapping of NAME: VALUE, not a list'],
  ['units:2', '', 'not "units:2"; put a space after the colon'],
])('%j %j is told what to do', async (keys, rest, message) => {
  expect(await errors(web(keys, rest))).toEqual([expect.stringContaining(message)]);
});
