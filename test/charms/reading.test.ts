import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { readParams } from '../../src/drivers/charm/agent/params.ts';
import { errors, read } from '../formats/support.ts';

const files = {
  'web/metadata.yaml': `
    name: web
    requires: { db: { interface: sql, limit: 1 }, cache: redis, spare: redis }
    resources: { page: { type: file, filename: index.html } }`,
  'web/config.yaml':
    'options: { port: { type: int, default: 80 }, title: { type: string }, tls: { type: boolean, default: no } }',
  'db/metadata.yaml': 'name: db\nprovides: { sql: sql, kv: redis }\nstorage: { data: { type: filesystem } }',
  'pg/metadata.yaml': 'name: pg\nprovides: { sql: sql }',
  'logs/metadata.yaml': 'subordinate: true\nrequires: { host: { interface: juju-info, scope: container }, db: sql }',
  'craft/charmcraft.yaml': 'name: craft\nconfig: { options: { a: { type: float, default: 1.5 } } }\nactions: { go: }',
  'craft/src/charm.py': '',
  'k8s/metadata.yaml': 'name: k8s\ncontainers: { app: {} }',
  'reactive/metadata.yaml': 'name: reactive',
  'reactive/layer.yaml': '',
  'empty/README': '',
  'loud/metadata.yaml': 'name: loud\nSubordinate: true',
  'odd/metadata.yaml': 'name: odd\nresources: { page: { filename: ../page } }',
  'broken.charm': 'not a zip',
};

const bundle = (web, rest = '') =>
  `applications: { web: { charm: ./web, num_units: 1, ${web} }, pg: { charm: ./pg, num_units: 1 }, logs: { charm: ./logs },
  db: { charm: ./db, num_units: 1 }, far: { charm: far, num_units: 1 } }\n${rest}`;

test('options get their types, and relations their endpoints', async () => {
  const { applications, relations, warnings } = await read(
    bundle(
      'options: { port: "8080", title: no, tls: "true" }, resources: { page: 3 }',
      'relations: [[web, pg], [db, "web:cache"], [logs, web], [logs, pg], [far, web], ["pg:sql", "web:db"]]',
    ),
    { files },
  );
  expect(applications.web.definition.options).toEqual({ port: 8080, title: 'no', tls: true });
  expect(applications.web.definition.package.defaults).toEqual({ port: 80, title: null, tls: false });
  expect(relations.map(String)).toEqual([
    'web:db,pg:sql',
    'db:kv,web:cache',
    'logs:host,web:juju-info',
    'logs:db,pg:sql',
    'far,web',
  ]);
  expect(warnings).toEqual([
    expect.stringContaining('the resource "page" is left out'),
    expect.stringContaining('db runs without its storage: data'),
  ]);
});

test('a checkout gets the files that packing would add, in a blueprint too', async () => {
  const text = 'location: local\napplications: { a: { charm: ./craft }, logs: { charm: ./logs } }';
  const { a, logs } = (await read(text, { files })).applications;
  expect(Object.keys(a.definition.package.additions).sort()).toEqual([
    'actions.yaml',
    'config.yaml',
    'dispatch',
    'metadata.yaml',
  ]);
  expect(a.definition.package).toMatchObject({ defaults: { a: 1.5 }, actions: { go: {} } });
  expect([a.units, logs.units]).toEqual([1, 0]);
});

test('a zipped bundle is read without the charms that it holds', async () => {
  const metadata = Buffer.from('name: web');
  const zipped = zipSync({
    'bundle.yaml': Buffer.from('a: { charm: ./web }\nb: { charm: ./web.charm }'),
    'web/metadata.yaml': metadata,
    'web.charm': zipSync({ 'metadata.yaml': metadata }),
  });
  const { applications, warnings } = await read(zipped, { file: 'app.zip' });
  expect(Object.values(applications).map(({ definition }) => definition.package)).toEqual([undefined, undefined]);
  expect(warnings).toEqual(['a', 'b'].map((name) => expect.stringContaining(`the charm of ${name} is inside a zip`)));
});

test.each([
  [bundle('options: { prot: 1 }'), 'app.yaml:1:63: unknown option "prot"; did you mean "port"?'],
  [bundle('options: { port: 1.5 }'), 'the option "port" must be a whole number, not "1.5"'],
  [bundle('options: { title: [a] }'), 'must be text, not a list or a mapping'],
  [bundle('resources: { page: ./gone }'), 'cannot read gone: no such file'],
  [bundle('resources: { pge: ./gone }'), 'unknown file resource "pge"'],
  [bundle('', 'relations: [[web, db]]'), 'write [web:db, db:sql] or [web:cache, db:kv] or [web:spare, db:kv]'],
  [bundle('', 'relations: [[pg, db]]'), 'neither provides an interface that the other requires'],
  [bundle('', 'relations: [["web:dbb", pg]]'), 'unknown endpoint "dbb"; did you mean "db"?'],
  [bundle('', 'relations: [[web, pg], ["web:db", db]]'), 'web:db has too many relations: its charm allows 1'],
  ['a: { charm: ./k8s }', 'it is for Kubernetes'],
  ['a: { charm: ./reactive }', 'build it with "charmcraft pack"'],
  ['a: { charm: ./loud }', 'loud/metadata.yaml:2:1: unknown key "Subordinate"; did you mean "subordinate"?'],
  ['a: { charm: ./empty }', 'it has no metadata.yaml'],
  ['a: { charm: ./odd }', 'odd/metadata.yaml:2:32: "../page" must be a file\'s name'],
  ['a: { charm: ./broken.charm }', 'cannot read broken.charm as a zip'],
])('refuses %s', async (text, message) => {
  expect(await errors(text, { files })).toEqual([expect.stringContaining(message)]);
});

test.each([
  [{ count: 'many' }, '"count" must be of the type integer, not "many"'],
  [{ count: '0' }, '"count" must be at least 1'],
  [{ count: '10' }, '"count" must be at most 9'],
  [{ kind: 'zip' }, '"kind" must be one of gz, xz'],
  [{ size: '1' }, 'it has no parameter "size"; it takes count, kind'],
])('an action refuses %j', (given, message) => {
  const properties = { count: { type: 'integer', minimum: 1, maximum: 9 }, kind: { enum: ['gz', 'xz'] } };
  expect(() => readParams('go', { properties, additionalProperties: false }, given)).toThrow(message);
});
