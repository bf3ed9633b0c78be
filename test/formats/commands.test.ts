import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { billet, ROOT, scratch } from '../support/billet.ts';
import { newHome } from '../support/home.ts';
import { web } from './support.ts';

const validators = new Map();

/** The validator of a schema's text. It is kept, since compiling the blueprint's schema takes most of a second. */
function validatorOf(text) {
  const key = JSON.stringify(JSON.parse(text));
  if (!validators.has(key)) validators.set(key, new Ajv2020({ strict: false }).compile(JSON.parse(text)));
  return validators.get(key);
}

function examplesIn(page) {
  const text = readFileSync(join(ROOT, 'docs', page), 'utf8');
  return Array.from(text.matchAll(/^```yaml\n(.*?)^```/gms), ([, example]) => example);
}

describe('init', () => {
  test('writes a valid starter, and says what to do next', async () => {
    const cwd = scratch();
    const { code, stdout } = await billet(['init', 'my app'], { cwd });
    expect([code, stdout]).toEqual([0, expect.stringContaining("billet deploy 'my app/blueprint.yaml'")]);
    expect(await billet(['validate', 'my app'], { cwd })).toEqual({
      code: 0,
      stdout: 'my app is valid: 1 application, 2 units.\n',
      stderr: '',
    });
  });

  test('points an editor at a schema that accepts the starter', async () => {
    const cwd = scratch();
    await billet(['init'], { cwd });
    const text = readFileSync(join(cwd, 'blueprint.yaml'), 'utf8');
    const [, path] = /^# yaml-language-server: \$schema=(.*)/.exec(text);
    const accepts = validatorOf(readFileSync(join(cwd, path), 'utf8'));
    expect(accepts(load(text))).toBe(true);
    for (const key of ['private-address', 'profiles', 'subnets', 'floating-network', 'sha256'])
      expect(JSON.stringify(accepts.schema.properties.location)).toContain(`"${key}":`);
  });

  test('writes a starter that serves', async () => {
    const home = newHome();
    await home.ok('init', 'demo');
    await home.ok('deploy', 'demo', '--input', 'greeting=Hi');
    const { address, ports } = await home.unit('web/1');
    expect(await (await fetch(`http://${address}:${ports.http}`)).text()).toBe('Hi from web/1\n');
  });

  test('writes nothing when one of its files exists', async () => {
    const cwd = scratch({ 'server.cjs': 'mine' });
    expect(await billet(['init'], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('server.cjs: it exists'),
    });
    expect([readdirSync(cwd), readFileSync(join(cwd, 'server.cjs'), 'utf8')]).toEqual([['server.cjs'], 'mine']);
  });
});

describe('validate', () => {
  const files = { 'bad.yaml': web('unitz: 2\nto: [4]') };

  test('prints every error, and no stack trace', async () => {
    const { code, stdout, stderr } = await billet(['validate', 'bad.yaml'], { cwd: scratch(files) });
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr.trimEnd().split('\n')).toEqual([
      expect.stringContaining('bad.yaml:3:5: unknown key'),
      expect.stringContaining('bad.yaml:4:10: cannot place'),
    ]);
  });

  test('prints them as JSON', async () => {
    const { code, stdout } = await billet(['validate', 'bad.yaml', '--json'], { cwd: scratch(files) });
    expect([code, JSON.parse(stdout)]).toMatchObject([
      1,
      { valid: false, errors: [{ file: 'bad.yaml', line: 3, column: 5 }, { line: 4 }] },
    ]);
  });

  test('only warns of an input with no value', async () => {
    const cwd = scratch({ 'a.yaml': web('units: "{{ inputs.n }}"\nto: [new, new]', 'inputs: { n: }') });
    expect(await billet(['validate', 'a.yaml'], { cwd })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('input "n" has no value'),
    });
    expect(await billet(['validate', 'a.yaml', '--input', 'n=1'], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('more placements'),
    });
  });

  test('names a file that is not there', async () => {
    expect(await billet(['validate', 'gone.yaml'], { cwd: scratch() })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('cannot read gone.yaml: no such file'),
    });
  });
});

test('the schema accepts the documented examples, and refuses a misspelt key', async () => {
  const accepts = validatorOf((await billet(['schema'])).stdout);
  for (const example of examplesIn('blueprint.md')) expect(accepts(load(example)), example).toBe(true);
  for (const keys of [
    'unitz: 2',
    'units: -1',
    'resources: [{ file: a, onwer: b }]',
    'service: { ready: { htp: / } }',
  ]) {
    expect(accepts(load(web(keys))), keys).toBe(false);
  }
});

test('the schema names the key that is wrong in a resource or a location, and nothing else', async () => {
  const accepts = validatorOf((await billet(['schema'])).stdout);
  const strays = (text) =>
    accepts(load(text)) ? [] : accepts.errors.flatMap(({ params }) => params.additionalProperty ?? []);
  expect(strays(web('resources: [{ exec: a, user: b, notify: service, mode: 0644 }]'))).toEqual(['mode']);
  expect(strays(web('resources: [{ fil: a }]'))).toEqual(['fil']);
  expect(strays('location: { type: ec2, regon: a }')).toEqual(['regon']);
  expect(accepts(load('location: { type: ssh, hosts: [{ address: a, port: "{{ inputs.port }}" }] }'))).toBe(true);
  // An editor would mark the key of machine `0:`, which it takes for a number.
  expect(accepts.schema.properties.machines.anyOf[0].propertyNames).toEqual({ pattern: expect.any(String) });
});

test('a converted bundle plans the same', async () => {
  const cwd = scratch({
    'pair.yaml': `series: jammy\n${examplesIn('juju.md')[0]}relations: [[foo:a, bar]]`,
    'empty.json': '{}',
  });
  const converted = await billet(['convert', 'pair.yaml'], { cwd });
  expect(converted.stderr).toContain('"series" is not acted on');
  writeFileSync(join(cwd, 'mine.yaml'), converted.stdout);
  const changes = async (file) =>
    JSON.parse((await billet(['plan', file, '--against', 'empty.json', '--json'], { cwd })).stdout).changes;
  const expected = await changes('pair.yaml');
  expect(expected.filter(({ kind }) => kind === 'add-unit')).toHaveLength(4);
  expect(await changes('mine.yaml')).toEqual(expected);
  expect(await billet(['convert', 'mine.yaml'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('a billet blueprint already'),
  });
});
