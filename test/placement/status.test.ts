import { describe, expect, test } from 'vitest';
import { readStatus } from '../../src/formats/saved-status.ts';
import { emptyModel } from '../../src/model/plan/plan.ts';

const read = (status) => readStatus(JSON.stringify(status), 'status.json');

test.each(['{}', '\uFEFF{ }\r\n', '{"model": {"name": "m"}, "machines": null, "applications": {}}'])(
  '%j is an empty model',
  (text) => {
    expect(readStatus(text, 'status.json')).toEqual(emptyModel());
  },
);

test("Juju's status may be YAML", () => {
  const yaml =
    'model:\n  name: m\nmachines:\n  "3": {}\napplications:\n  a:\n    units:\n      a/1: { machine: "3" }\n';
  expect(readStatus(yaml, 'status.yaml').units).toEqual([{ name: 'a/1', machine: '3' }]);
  expect(() => readStatus(yaml.replace('model:', 'series:'), 'bundle.yaml')).toThrow('not valid JSON');
});

test("billet's status gives its history, without what is on its way out", () => {
  const model = read({
    deployment: 'shop',
    machines: {
      3: {
        state: 'running',
        constraints: 'cores=2',
        label: '0',
        zone: 'a',
        containers: { '3/lxd/4': { state: 'releasing' } },
      },
      5: { state: 'releasing', label: '1', containers: { '5/lxd/0': { state: 'running' } } },
    },
    applications: {
      web: {
        units: {
          'web/2': { machine: '3', slot: 0, state: 'failed' },
          'web/6': { machine: '3', slot: 1, state: 'removing' },
        },
      },
    },
    relations: [['web:db', 'db:sql']],
    counters: { machines: 9, containers: {}, units: { web: 3, gone: 4 } },
  });
  expect(model).toEqual({
    machines: [{ id: '3', constraints: 'cores=2', label: '0', zone: 'a' }],
    applications: { web: null },
    units: [{ name: 'web/2', machine: '3', slot: 0 }],
    relations: [['web:db', 'db:sql']],
    counters: { machines: 9, containers: { '3/lxd': 5, '5/lxd': 1 }, units: { web: 7, gone: 4 } },
  });
});

describe("Juju's status", () => {
  test('gives machines and principal units', () => {
    const model = read({
      machines: {
        0: { hardware: 'arch=amd64 availability-zone=eu-1a mem=2048M' },
        1: { 'juju-status': { life: 'dying' } },
      },
      applications: {
        db: {
          units: {
            'db/0': { machine: '0', subordinates: { 'ntp/0': {} } },
            'db/1': {},
            'db/2': { machine: '7/lxd/1' },
          },
        },
        ntp: { 'subordinate-to': ['db'] },
        old: { life: 'dying', units: { 'old/0': { machine: '0' } } },
      },
    });
    expect(model.machines).toEqual([
      { id: '0', constraints: '', zone: 'eu-1a' },
      { id: '7', constraints: '' },
      { id: '7/lxd/1', constraints: '' },
    ]);
    expect(model.units.map(({ name }) => name)).toEqual(['db/0', 'db/2']);
    expect(Object.keys(model.applications)).toEqual(['db', 'ntp']);
  });

  const via = (other, name) => [{ 'related-application': other, interface: name, scope: 'global' }];
  test.each([
    ['joins the two ends, and leaves out peers', { x: ['b'], cluster: ['a'] }, { y: ['a'] }, ['a:x b:y']],
    ['joins one end to several', { x: ['b'] }, { y: ['a'], z: ['a'] }, ['a:x b:y', 'a:x b:z']],
    [
      'tells several apart by interface',
      { w: via('b', 'p'), x: via('b', 'q') },
      { y: via('a', 'q'), z: via('a', 'p') },
      ['a:w b:z', 'a:x b:y'],
    ],
    ['leaves open what it is not told', { w: ['b'], x: ['b'] }, { y: ['a'], z: ['a'] }, ['a:w b', 'a:x b']],
    ['keeps a relation to another model', { x: ['remote'] }, {}, ['a:x remote']],
  ])('%s', (_name, a, b, expected) => {
    const { relations } = read({ applications: { a: { relations: a }, b: { relations: b } } });
    expect(relations.map((ends) => ends.toSorted().join(' '))).toEqual(expected);
  });
});

test.each([
  ['', 'status.json:1:1: cannot read the status: the file is empty'],
  ['{\n  "machines": {},\n}', 'status.json:3:1: cannot read the status: it is not valid JSON'],
  ['Model  Controller', 'juju status --format=json'],
  ['[]', 'it should be an object with "machines"'],
  ['{"name": "billet"}', 'it should be an object with "machines"'],
  ['{"machines": [0]}', 'machines should be an object'],
  ['{"machines": {"zero": {}}}', 'machines.zero should be a machine id'],
  ['{"applications": {"a": {"units": {"b/0": {}}}}}', 'applications.a.units.b/0 should be named as a/0 is'],
  [
    '{"applications": {"a": {"units": {"a/0": {"machine": "x"}}}}}',
    'applications.a.units.a/0.machine should be a machine id',
  ],
  ['{"machines": {}, "relations": [["a"]]}', 'relations should be a list of pairs'],
])('%j is refused', (text, message) => {
  expect(() => readStatus(text, 'status.json')).toThrow(
    expect.objectContaining({ code: 'invalid', message: expect.stringContaining(message) }),
  );
});
