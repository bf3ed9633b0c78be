import fc from 'fast-check';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { toBlueprintText } from '../../src/formats/juju/convert.ts';
import { formatPlacement } from '../../src/model/blueprint/placement.ts';
import { seeded } from '../support/seed.ts';
import { dedent, errors, read } from './support.ts';

const BUNDLE = dedent(`
  machines: { 0: { constraints: mem=4G }, '1': }
  applications:
    db:
      charm: cs:~owner/xenial/mysql-58
      num_units: 2
      to: [0, 'lxd:1']
      options: { motd: include-file://motd, version: 5.70, tls: yes, word: 'yes' }
    logs: { charm: rsyslog }
  relations:
  - - logs:juju-info
    - db
`);
const MOTD = { motd: 'Hello {{ you }}\n' };
const shape = ({ applications }) =>
  Object.entries(applications).map(([name, { units, to }]) => [name, units, ...to.map(formatPlacement)].join(' '));

test('a bundle is read into a blueprint', async () => {
  const result = await read(BUNDLE, { files: MOTD });
  expect(result).toMatchObject({ format: 'bundle', relations: [['logs:juju-info', 'db']], warnings: [] });
  expect(result.machines).toEqual({ 0: { constraints: 'mem=4G' }, 1: { constraints: '' } });
  expect(shape(result)).toEqual(['db 2 0 lxd:1', 'logs 0']);
  expect(result.applications.db.definition.options).toEqual({
    motd: MOTD.motd,
    version: '5.70',
    tls: true,
    word: 'yes',
  });
});

describe('the same bundle', () => {
  const zip = (directory) =>
    zipSync({ [`${directory}bundle.yaml`]: Buffer.from(BUNDLE), [`${directory}motd`]: Buffer.from(MOTD.motd) });
  test.each([
    ['in the old spelling', BUNDLE.replace('applications', 'services').replace('lxd:', 'lxc:'), { files: MOTD }],
    ['with scale', BUNDLE.replace('num_units', 'scale'), { files: MOTD }],
    ['in a directory', undefined, { file: 'app', files: { 'app/bundle.yaml': BUNDLE, 'app/motd': MOTD.motd } }],
    ['in a zip', zip(''), { file: 'app.zip' }],
    ['in a zip of its directory', zip('mine/'), { file: 'app.bundle' }],
  ])('%s', async (_name, text, options) => {
    expect((await read(text, options)).blueprint).toEqual((await read(BUNDLE, { files: MOTD })).blueprint);
  });
});

test('a damaged zip is refused', async () => {
  expect(await errors('PK', { file: 'a.zip' })).toEqual([expect.stringContaining('cannot read a.zip as a zip')]);
});

test.each(['charm', 'branch'])('the juju-deployer layout is refused by name, with %s', async (key) => {
  expect(await errors(`mine:\n  services:\n    a: { ${key}: a }`)).toEqual([
    expect.stringContaining('app.yaml:1:1: cannot read the juju-deployer layout'),
  ]);
});

test('the bare form declares its machines, and counts its units from "to"', async () => {
  const result = await read(`
    foo: { charm: cs:ubuntu, to: [lxd:0, lxd:2] }
    bar: { charm: ubuntu }
    baz: { charm: ubuntu, num_units: 2, to: foo }
    relations: [[foo, bar]]`);
  expect(shape(result)).toEqual(['foo 2 lxd:0 lxd:2', 'bar 1', 'baz 2 foo']);
  expect([Object.keys(result.machines), result.warnings]).toEqual([['0', '2'], []]);
});

test('an overlay in the bare form changes and removes applications', async () => {
  const { applications, warnings } = await read('a: { charm: a }\nb: { charm: b }\n---\na:\nb: { options: { x: 1 } }');
  expect([Object.keys(applications), applications.b.definition.options, warnings]).toEqual([['b'], { x: 1 }, []]);
});

test('the bare form needs no charms', async () => {
  const result = await read('foo: { to: [lxd:0, lxd:1] }\nbar: { to: foo/1 }');
  expect(shape(result)).toEqual(['foo 2 lxd:0 lxd:1', 'bar 1 foo/1']);
  expect(result.applications.foo.definition.charm).toBe('foo');
});

test.each(['applications: { a: { charm: ubuntu, to: all } }', 'location: lxd\napplications: { a: { charm: ubuntu } }'])(
  '%j is a blueprint',
  async (text) => {
    expect((await read(text)).format).toBe('blueprint');
  },
);

test.each([
  ['ubuntu', 'ubuntu'],
  ['ch:ubuntu', 'ubuntu'],
  ['cs:xenial/ubuntu-12', 'ubuntu'],
  ['cs:~someone/ubuntu', 'ubuntu'],
  ['ubuntu-advantage', 'ubuntu-advantage'],
  ['./ubuntu', './ubuntu'],
])('the charm %s is %s', async (written, charm) => {
  expect((await read(`a: { charm: "${written}" }`)).applications.a.definition.charm).toBe(charm);
});

test('a bare lxd is a new container, unless an application has that name', async () => {
  expect(shape(await read('a: { charm: a, to: [lxd] }'))).toEqual(['a 1 lxd:new']);
  expect(shape(await read('a: { charm: a, to: [lxd] }\nlxd: { charm: lxd }'))).toEqual(['a 1 lxd', 'lxd 1']);
});

test('overlays apply in order: later documents, then files', async () => {
  const second =
    '---\napplications:\n  db: { scale: 3, to: [5], options: { tls: , word: second } }\nmachines: { 5: }\n';
  const files = {
    ...MOTD,
    'o/one.yaml': `
      applications:
        db: { options: { word: file, key: include-base64://key } }
        logs:
        web: { charm: web, num_units: 1 }
      relations: [[web, db]]`,
    'o/key': Buffer.from([0, 255]),
  };
  const result = await read(BUNDLE + second, { files, overlays: ['o/one.yaml'] });
  expect(shape(result)).toEqual(['db 3 5', 'web 1']);
  expect([Object.keys(result.machines), result.relations]).toEqual([['5'], [['web', 'db']]]);
  expect(result.applications.db.definition.options).toEqual({
    motd: MOTD.motd,
    version: '5.70',
    word: 'file',
    key: 'AP8=',
  });
});

test('each key that is not acted on gets one warning', async () => {
  const { warnings } = await read(`
    series: jammy
    description: Only descriptive.
    machines: { 0: { series: jammy } }
    applications:
      a: { charm: a, num_units: 1, series: focal, storage: { data: 10G }, annotations: }
      b: { charm: b, num_unit: 1, storage: { data: 1G } }`);
  expect(warnings).toEqual([
    'app.yaml:1:1: "series" is not acted on: machines run their location\'s image (3 places)',
    'app.yaml:3:13: nothing is placed on machine 0; it is made all the same',
    'app.yaml:5:47: "storage" is not acted on: billet attaches no volumes (2 places)',
    'app.yaml:6:3: b gets no units, since "num_units" is 0 when it is left out',
    'app.yaml:6:18: unknown key "num_unit" is ignored; did you mean "num_units"?',
  ]);
});

test.each([
  ['a: { charm: a, scale: 1 }', 'bundle: kubernetes', '2:9: cannot use a Kubernetes bundle'],
  ['a: { charm: a }', 'services: { b: { charm: b } }', '2:1: "services" is the old spelling'],
  ['a: { num_units: 1 }', '', '1:17: a has no "charm"'],
  ['a: { charm: a, num_units: -1, to: new }', '', '"num_units" must be a whole number'],
  ['a: { charm: a, num_units: 1, scale: 2 }', '', '"scale" means the same as "num_units"'],
  ['a: { charm: a, to: [new] }', '', 'a has placements but no units; add "num_units: 1"'],
  ['a: { charm: a, num_units: 1, to: [0] }', '', 'unknown machine "0"'],
  ['a: { charm: a, num_units: 1, to: [0/lxd/1] }', '', 'cannot read the placement "0/lxd/1"'],
  ['a: { charm: a, num_units: 1, to: [b/1] }, b: { charm: b, num_units: 1 }', '', '"b/1": b has no slot 1'],
  ['a: { charm: a, num_units: 1, to: [b] }, b: { charm: b, num_units: 1, to: [lxd:a/0] }', '', 'cycle, b -> a -> b'],
  ['a: { charm: a, placement: b=c }', '', '"placement" is for Kubernetes bundles'],
  ['a: { charm: a, options: { b: include-file://gone } }', '', 'cannot read gone: no such file'],
  ['a: { charm: a, annotations: { b: include-file://sub } }', '', 'cannot read sub: it is a directory'],
  ['a: { charm: ./sub, num_units: 1 }', '', 'its charm is a subordinate'],
  ['a: { charm: a }', 'machines: { 01: }', 'a machine is named by a number, with no leading zero'],
  ['a: { charm: a }', 'saas: { a: { url: b.c } }', 'a is also the name of an application'],
  ['a: { charm: a }', 'relations: [[a, b]]', '2:17: unknown application "b"'],
])('refuses { %s } with %j', async (applications, rest, message) => {
  const files = { 'sub/metadata.yaml': 'subordinate: true\nrequires: { a: { interface: a, scope: container } }' };
  expect(await errors(`applications: { ${applications} }\n${rest}`, { files })).toEqual([
    expect.stringContaining(message),
  ]);
});

describe('convert', () => {
  test('writes a blueprint as a person would', async () => {
    const { blueprint } = await read(BUNDLE, { files: { motd: 'Hello' } });
    expect(toBlueprintText(blueprint).text).toBe(
      dedent(`
      name: app

      machines:
        0:
          constraints: mem=4G
        1: {}

      applications:
        db:
          charm: cs:~owner/xenial/mysql-58
          units: 2
          to: [0, lxd:1]
          options:
            motd: Hello
            version: "5.70"
            tls: true
            word: "yes"

        logs:
          charm: rsyslog
          units: 0

      relations:
        - [logs:juju-info, db]
      `),
    );
  });

  test('keeps every option as it is', async () => {
    const pieces = [
      '{{',
      '}}',
      '{%',
      '%}',
      '{',
      ' endraw ',
      'raw',
      '\n',
      ' ',
      '"',
      '#',
      ': ',
      'a',
      '1.10',
      'null',
      '\t',
    ];
    const text = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));
    const value = fc.oneof(
      text,
      fc.boolean(),
      fc.constantFrom(0, -3, 0.5, 1e21, 1e-7),
      fc.array(text, { maxLength: 2 }),
    );
    await fc.assert(
      fc.asyncProperty(fc.dictionary(fc.constantFrom('a', 'b-c', 'd.e', '0f'), value), async (options) => {
        const application = { charm: 'a', num_units: 1, options };
        const { blueprint } = await read(JSON.stringify({ applications: { a: application, b: application } }));
        expect((await read(toBlueprintText(blueprint).text)).blueprint).toEqual(blueprint);
      }),
      seeded(200),
    );
  });
});
