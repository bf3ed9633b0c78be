import fc from 'fast-check';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { seeded } from '../support/seed.ts';
import { dedent, definition, errors, read, web } from './support.ts';

const PLAIN = dedent(`
  machines:
    0: {}
  applications:
    web:
      to: [0]
      resources:
        - file: café.txt
          content: |
            one
            two
`);
const utf16 = (text) => Buffer.from(text, 'utf16le');

describe('a file means what its writer meant', () => {
  test.each([
    ['CRLF', PLAIN.replaceAll('\n', '\r\n')],
    ['a byte-order mark', `\ufeff${PLAIN}`],
    ['UTF-16 from Windows', utf16(`\ufeff${PLAIN.replaceAll('\n', '\r\n')}`)],
    ['UTF-16 with no mark', utf16(PLAIN)],
    ['big-endian UTF-16', utf16(`\ufeff${PLAIN}`).swap16()],
    ['document markers', `# A comment\n---\n${PLAIN}---\n`],
    ['quoted machine ids', PLAIN.replace('0:', '"0":').replace('[0]', "['0']")],
    ['a closing bracket under its key', PLAIN.replace('[0]', '[\n0,\n    ]').replace(' {}', ' {\n  }')],
    ['JSON indented with tabs', JSON.stringify(load(PLAIN), null, '\t')],
    ['one placement with no list', PLAIN.replace('[0]', '0')],
    ['a machine left empty', PLAIN.replace(' {}', '')],
    ['empty sections', `inputs:\nrelations: {}\n${PLAIN}    env: []\n    ports:\n    service:\n    hooks: {}\n`],
    ['anchors and merge keys', `x-a: &a { to: [new], units: 1 }\n${PLAIN}    <<: *a\n`],
  ])('with %s', async (_name, text) => {
    expect((await read(text)).blueprint).toEqual((await read(PLAIN)).blueprint);
  });

  test('numbers and words reach templates and variables as they were typed', async () => {
    const { workload } = await definition(
      `
      options: { version: 1.10, zip: 01234, big: 12345678901234567890, country: no, count: 2 }
      env:
        ALL: "{{ inputs.v }} {{ options.version }} {{ options.zip }} {{ options.big }} {{ options.country }}"
        SUM: "{{ options.count | plus: 1 }}"
        DEBUG: True
        RATE: 1.50`,
      'inputs: { v: { default: 3.20 } }',
    );
    expect(workload.env).toEqual({
      ALL: '3.20 1.10 01234 12345678901234567890 no',
      SUM: '3',
      DEBUG: 'True',
      RATE: '1.50',
    });
  });

  test.each(['0644', '644', '"0644"', '0o644'])('mode: %s is octal', async (mode) => {
    const { workload } = await definition(`resources: [{ file: a, mode: ${mode} }]`);
    expect(workload.resources[0].parameters.mode).toBe('0644');
  });

  test('names that every object has are ordinary names', async () => {
    const { applications } = await read(
      'applications: { constructor: { env: { toString: x } }, valueOf: { to: constructor } }',
    );
    expect(Object.keys(applications)).toEqual(['constructor', 'valueOf']);
    expect(await errors(web('to: toString'))).toEqual([expect.stringContaining('unknown application "toString"')]);
  });
});

describe('broken YAML is refused with its place and cause', () => {
  test.each([
    ['', 'app.yaml:1:1: the file is empty'],
    ['# only a comment\n---\n', 'app.yaml:1:1: the file is empty'],
    ['just words', 'app.yaml:1:1: this is not a blueprint or a bundle'],
    ['applications:\n\tweb: {}\n', 'app.yaml:2:1: a tab cannot indent YAML; use spaces'],
    ['applications:\n  web:\n  \tunits: 1\n', 'app.yaml:3:3: a tab cannot indent YAML'],
    ['applications:\n  web: {}\n  web: {}\n', 'app.yaml:3:3: duplicate key "web", first on line 2'],
    [`machines: { 0: {}, "0": {} }\n${web('')}`, 'app.yaml:1:20: duplicate key "0"'],
    [web('user: {{ inputs.a }}'), 'app.yaml:3:11: put quotes around a value that starts with a template'],
    [web('user: {{ inputs.a }}-x'), 'put quotes around a value that starts with a template'],
    ['```yaml\napplications: {}\n```\n', 'app.yaml:1:1: this is a Markdown fence'],
    ['name:\u00a0shop\napplications: {}\n', 'app.yaml:1:6: this is a no-break space'],
    ['applications:\n\u00a0\u00a0web: {}\n', 'app.yaml:2:1: this is a no-break space'],
    [web('to: [new\nunits: 1\nuser: a'), 'app.yaml:4:5: a bracket or quote from an earlier line is still open'],
    [web('user: "a\nunits: 1'), 'app.yaml:4:5: a bracket or quote from an earlier line is still open'],
    [web('to: [\nnew, 7\n]'), 'app.yaml:4:10: cannot place web on "7"'],
    [web('to: [\n  new\n]\nuser: a: b'), 'app.yaml:6:12: cannot read the YAML'],
    [web('user: a: b'), 'put quotes around a value that holds ": "'],
    [web('user: *nobody'), 'app.yaml:3:11: unknown alias "*nobody"'],
    ['applications: &a { web: *a }', 'app.yaml:1:25: unknown alias "*a"'],
    [web('user: !include a'), 'app.yaml:3:11: unknown tag "!include"'],
    [web('<<: 3'), 'app.yaml:3:9: "<<" must be given a mapping'],
    [web('env: { __proto__: a }'), 'app.yaml:3:12: the key "__proto__" is reserved'],
    [Buffer.from('name: a\ndescription: caf\xe9\n', 'latin1'), 'app.yaml:2:17: the file is not UTF-8 or UTF-16 text'],
  ])('%j', async (text, message) => {
    expect(await errors(text)).toEqual([expect.stringContaining(message)]);
  });

  test('an error inside an anchor is reported once, where it was written', async () => {
    expect(await errors('x-a: &a { unitz: 1 }\napplications: { a: { <<: *a }, b: *a }')).toEqual([
      'app.yaml:1:11: unknown key "unitz"; did you mean "units"?',
    ]);
  });
});

describe('limits', () => {
  const laughs = Array.from({ length: 30 }, (_, n) => `x-${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
  const chain = Array.from({ length: 200 }, (_, n) => `x-${n + 1}: &a${n + 1} [*a${n}]`);
  test.each([
    ['file size', Buffer.alloc(17 << 20, '#'), 'over the limit of 16 MiB'],
    ['nesting', `a: ${'['.repeat(50_000)}`, 'nested deeper than the limit of 100 levels'],
    ['nesting through aliases', ['x-0: &a0 a', ...chain].join('\n'), 'nested deeper than the limit of 100 levels'],
    ['alias expansion', ['x-0: &a0 a', ...laughs].join('\n'), 'aliases expand to more than the limit of 32 MiB'],
    ['units of one application', web('units: 1e9'), 'a whole number from 0 to 100000'],
    ['units in all', 'applications: { a: { units: 60000 }, b: { units: 60000 } }', 'more than the limit of 100000'],
    ['template size', web('user: "{% for n in (1..999999999) %}x{% endfor %}"'), 'memory alloc limit exceeded'],
  ])('%s', async (_name, text, message) => {
    expect(await errors(text)).toEqual([expect.stringContaining(message)]);
  });

  test('a flood of errors is cut short', async () => {
    const lines = await errors(web(`to: [${Array.from({ length: 5000 }, (_, n) => n)}]`));
    expect(lines).toHaveLength(101);
    expect(lines.at(-1)).toContain('stopped after 100 errors');
  });
});

test('whatever stands in place of a value, the answer is a blueprint or errors with places', async () => {
  const probe = { http: '/', port: 'a', status: [200], headers: { A: 'b' } };
  const samples = [
    {
      name: 'a',
      location: { type: 'ssh', hosts: [{ address: 'a.example' }] },
      inputs: { a: { default: 1, type: 'integer' }, b: { secret: true, generate: true } },
      machines: { 0: { constraints: 'cores=1' } },
      applications: {
        db: { ports: { sql: 2 }, to: [0], units: 1 },
        web: {
          ports: { a: 1 },
          expose: ['a'],
          needs: { db: 'required' },
          env: { A: 'b' },
          exports: { a: { command: 'a' }, b: 'c' },
          resources: [
            { file: 'a', content: 'a', mode: '0644', notify: ['service'] },
            { exec: 'b', onlyif: ['a'], returns: [1] },
          ],
          service: { start: ['a'], ready: probe, alive: { log: 'a' }, locator: { port: 'a' }, restart: { max: 1 } },
          hooks: { install: { run: 'a', timeout: '1m' } },
          actions: { a: { run: 'a', params: { a: { default: 1 } }, schedule: '* * * * *' } },
          metrics: { a: { url: 'http://a.example' } },
          repair: { every: '1m' },
        },
      },
      relations: [['web:db', 'db:sql']],
    },
    // A recipe is slow to read, so it has a small sample of its own.
    {
      inputs: { a: { default: 1 }, b: { secret: true, generate: true } },
      applications: { db: { recipe: 'postgresql', options: { password: '{{ inputs.b }}' }, units: 1 } },
    },
    {
      machines: { 0: { annotations: { a: 1 } } },
      saas: { far: { url: 'a.b' } },
      applications: { a: { charm: 'a', num_units: 1, to: ['lxd:0'], options: { a: 1 }, bindings: { '': 'a' } } },
      relations: [['a', 'far']],
    },
  ];
  const paths = (value) =>
    typeof value === 'object'
      ? Object.entries(value).flatMap(([key, item]) => [[key], ...paths(item).map((path) => [key, ...path])])
      : [];
  const spots = samples.flatMap((sample) => paths(sample).map((path) => ({ sample, path })));
  const junk = fc.constantFrom(
    null,
    '',
    'x',
    -1,
    true,
    [],
    {},
    [null],
    [[]],
    [{ a: 1 }],
    { a: null },
    { a: [1] },
    '{{ inputs.a }}',
    '{{ inputs.b }}',
    '{{ unit }}',
    '{{',
  );
  for (const sample of samples) expect(await errors(JSON.stringify(sample))).toEqual([]);
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...spots), junk, async ({ sample, path }, value) => {
      const changed = structuredClone(sample);
      path.slice(0, -1).reduce((part, key) => part[key], changed)[path.at(-1)] = value;
      for (const line of await errors(JSON.stringify(changed)))
        expect(line).toMatch(/^\S+:\d+:\d+: (?!.*(undefined|Invalid input))/);
    }),
    seeded(500),
  );
});
