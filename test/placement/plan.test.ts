import { describe, expect, test } from 'vitest';
import { emptyModel } from '../../src/model/plan/plan.ts';
import { plan } from '../../src/planner/plan.ts';
import { applied, blueprintOf, brief, deployed, modelOf, without } from './support.ts';

const CEILOMETER = blueprintOf(3, { compute: [0, 1, 2], ceilometer: ['lxd:0', 'lxd:1', 'lxd:2'] });
const COMPUTE = 'compute/0@0 compute/1@1 compute/2@12';

describe('matching', () => {
  test.each([
    [
      'a host that fits two places leaves the one that only another host fits',
      blueprintOf(2, { a: [0, 1], b: [0], c: [1] }),
      modelOf('a/7@0 a/8@1 b/3@1'),
      '+c +c/0@0',
    ],
    [
      'one choice forces the next, down a chain of hosts',
      blueprintOf(4, { a: [0, 1], b: [1, 2], c: [2, 3], d: [3] }),
      modelOf('c/9@5 b/9@6 a/9@7 c/8@8 d/9@8'),
      '+a/10@6 +b/10@5',
    ],
    [
      'hosts with the same applications are told apart by which share a container',
      blueprintOf(2, { a: ['lxd:0', 'lxd:1'], b: ['a/0', 'lxd:1'], mark: [0] }),
      modelOf('a/0@0/lxd/0 b/0@0/lxd/1 a/1@1/lxd/0 b/1@1/lxd/0'),
      '+mark +mark/0@1',
    ],
    [
      'a container that fits two places leaves the one that only another container fits',
      blueprintOf(1, { a: ['lxd:0', 'lxd:0'], b: ['a/0'], c: ['a/1'] }),
      modelOf('a/4@0/lxd/0 a/5@0/lxd/1 b/2@0/lxd/1'),
      '+c +c/0@0/lxd/0',
    ],
    [
      'an lxd container does not stand for a kvm guest',
      blueprintOf(2, { a: ['lxd:0', 'kvm:1'], mark: [0] }),
      modelOf('a/0@0/kvm/0 a/1@1/lxd/0'),
      '+mark +mark/0@1',
    ],
    [
      'a leader goes back to the host of the container that was placed by it',
      blueprintOf(0, { db: { units: 2 }, cache: ['lxd:db/1'] }),
      modelOf('db/5@3 cache/2@9/lxd/4'),
      '+db/6@9',
    ],
    [
      'a second unit of one application on one machine is restored',
      blueprintOf(2, { a: [0, 0, 1], mark: [1] }),
      modelOf('a/0@4 a/1@5 mark/0@4'),
      '+a/2@5',
    ],
    [
      'constraints are compared by meaning',
      blueprintOf({ 0: 'mem=4G tags=a,b', 1: 'mem=8G' }, { base: [0, 1], db: [0] }),
      modelOf('base/0@0 base/1@1', { 0: 'mem=8192M', 1: 'tags=b,a mem=4096M' }),
      '+db +db/0@1',
    ],
    [
      'units count for more than constraints',
      blueprintOf({ 0: 'tags=a', 1: 'tags=b' }, { x: [0], y: [1], z: [1] }),
      modelOf('x/0@1 y/0@0', { 0: 'tags=a', 1: 'tags=b' }),
      '+z +z/0@0',
    ],
    [
      'a host with only strangers on it is not idle',
      blueprintOf({ 0: 'mem=4G' }, { web: [0] }),
      modelOf('jenkins/0@0', { 0: 'mem=4G' }),
      '+1 +web +web/0@1',
    ],
    [
      'constraints that billet cannot read are compared as text',
      blueprintOf(1, { web: [0], db: [0] }),
      modelOf('web/0@3', { 3: 'gpus=2' }),
      '+db +db/0@3',
    ],
    [
      'unit numbers tell like hosts apart while they are still the first ones',
      blueprintOf({ 1: '', 2: '', 3: '' }, { base: [1, 2, 3], db: [1] }),
      modelOf('base/0@6 base/1@4 base/2@5'),
      '+db +db/0@6',
    ],
    [
      'failing that, the oldest host is the first blueprint machine',
      blueprintOf(3, { base: [0, 1, 2], db: [0] }),
      modelOf('base/7@10 base/8@9 base/9@11'),
      '+db +db/0@9',
    ],
    [
      'followers beyond their leader keep their container',
      blueprintOf(0, { db: {}, cache: { units: 2, to: ['lxd:db'] } }),
      modelOf('db/0@0 cache/0@0/lxd/0'),
      '+1 +1/lxd/0 +cache/1@1/lxd/0',
    ],
    [
      'a bare name counts from 0 whatever was named before it',
      blueprintOf(0, { db: { units: 2 }, web: ['db/1', 'db'] }),
      modelOf('db/0@0 db/1@1'),
      '+web +web/0@1 +web/1@0',
    ],
  ])('%s', (_name, blueprint, model, changes) => {
    expect(brief(plan(blueprint, model))).toBe(changes);
  });

  test('says why a unit goes where it does', () => {
    const blueprint = blueprintOf(3, {
      compute: [0, 1, 2],
      meter: ['lxd:2'],
      relay: ['meter/0'],
      log: ['lxd:compute/1'],
    });
    const units = plan(blueprint, modelOf(COMPUTE)).changes.filter(({ unit }) => unit);
    expect(Object.fromEntries(units.map(({ unit, why }) => [unit, why]))).toEqual({
      'log/0': 'slot 0 (lxd:compute/1) is empty; it belongs on the host of compute/1',
      'meter/0': 'slot 0 (lxd:2) is empty; blueprint machine 2 is machine 12: it holds compute/2',
      'relay/0': 'slot 0 (meter/0) is empty; it belongs with meter/0',
    });
  });

  test('gives no surplus unit as the reason', () => {
    const blueprint = blueprintOf(0, { a: { units: 0 }, db: {}, web: ['lxd:db/0'] });
    expect(plan(blueprint, modelOf('a/0@4 web/0@4/lxd/0')).changes.at(-1)).toMatchObject({
      machine: '4',
      why: 'slot 0 (new) is empty; it belongs on the host of web/0',
    });
  });

  test('uses no number twice', () => {
    const blueprint = blueprintOf(1, { web: ['lxd:0', 'new'] });
    const model = modelOf('', { 0: '' });
    model.counters = { machines: 7, containers: { '0/lxd': 3 }, units: { web: 5, gone: 2 } };
    const result = plan(blueprint, model, { mapMachines: 'existing' });
    expect(brief(result)).toBe('+7 +0/lxd/3 +web +web/5@0/lxd/3 +web/6@7');
    expect(result.counters).toEqual({ machines: 8, containers: { '0/lxd': 4 }, units: { web: 7, gone: 2 } });
  });

  test('follows a chain of placements that is deeper than the call stack', () => {
    const chain = Array.from({ length: 20_000 }, (_, index) => [
      `a${index}`,
      index < 19_999 ? [`a${index + 1}/0`] : [],
    ]);
    const { changes } = plan(blueprintOf(0, Object.fromEntries(chain)), emptyModel());
    expect(changes.filter(({ kind }) => kind === 'add-machine')).toHaveLength(1);
  });

  test.each([
    [{ a: ['b/0'], b: ['lxd:c'], c: ['a'] }, 'a -> b -> c -> a is a cycle'],
    [{ a: ['new', 'a/0'] }, 'a -> a is a cycle'],
    [{ a: [3] }, 'cannot place a at "3": there is no machine 3'],
    [{ a: ['constructor'] }, 'there is no application constructor'],
    [{ a: ['b/1'], b: {} }, 'cannot place a at "b/1": b has no slot 1'],
    [{ a: { units: 1, to: ['new', 'new'] } }, 'more places (2) than it has units (1)'],
    [{ a: ['b'], b: { to: 'all' } }, 'b is on every host'],
    [{ a: { units: 60_000 }, b: { units: 60_000 } }, 'at most 100000'],
  ])('refuses %j', (applications, message) => {
    expect(() => plan(blueprintOf(0, applications), emptyModel())).toThrow(message);
  });
});

describe('history', () => {
  test('a machine that has lost all its units is known by its label', () => {
    const blueprint = blueprintOf(2, { web: [0, 1] });
    const { changes } = plan(blueprint, without(deployed(blueprint), 'web/0'));
    expect(changes).toEqual([{ kind: 'add-unit', unit: 'web/2', machine: '0', slot: 0, why: 'slot 0 (0) is empty' }]);
  });

  test('a label counts for more than the units on a machine, and a pin for more than a label', () => {
    const model = deployed(blueprintOf(2, { web: [0], db: [1] }));
    const swapped = blueprintOf(2, { web: [1], db: [0] });
    expect(brief(plan(swapped, model))).toBe('+db/1@0 +web/1@1');
    expect(plan(swapped, model, { mapMachines: '0=1' })).toMatchObject({
      changes: [],
      warnings: [],
      labels: { 0: '1', 1: '0' },
    });
  });

  test('a machine whose label was renamed is found by its units', () => {
    const model = deployed(blueprintOf(1, { web: [0] }));
    expect(plan(blueprintOf({ 5: '' }, { web: [5] }), model)).toMatchObject({ changes: [], labels: { 0: '5' } });
  });

  test('a unit keeps its slot where it could fill another', () => {
    const blueprint = blueprintOf(0, { web: { units: 3 }, db: ['web/2'] });
    const result = plan(blueprint, without(deployed(blueprint), 'web/0', 'db/0'));
    expect(result.slots).toEqual({});
    expect(result.changes).toMatchObject([
      { machine: '3' },
      { unit: 'web/3', slot: 0 },
      { unit: 'db/1', machine: '2' },
    ]);
  });

  test('with fewer units in the blueprint, the highest slots are the surplus', () => {
    const three = blueprintOf(0, { web: { units: 3 } });
    const model = deployed(three, without(deployed(three), 'web/0'));
    expect(brief(plan(blueprintOf(0, { web: { units: 2 } }), model, { prune: true }))).toBe('-web/2 -0 -2');
  });

  test('warns that a machine is not remade for new constraints', () => {
    const model = deployed(blueprintOf({ 0: 'mem=2G' }, { web: [0] }));
    expect(plan(blueprintOf({ 0: 'mem=2048M' }, { web: [0] }), model).warnings).toEqual([]);
    expect(plan(blueprintOf({ 0: 'mem=4G' }, { web: [0] }), model)).toMatchObject({
      changes: [],
      warnings: [expect.stringContaining('machine 0 was not made for "mem=4G"')],
    });
  });

  test('warns the same of machines that were made for units', () => {
    const sized = (constraints) => blueprintOf(0, { web: { units: 2, constraints } });
    expect(plan(sized('mem=4G'), deployed(sized('mem=2G'))).warnings).toEqual([
      expect.stringContaining('machines 0 and 1 were not made for "mem=4G"'),
    ]);
    expect(plan(sized('mem=4G'), modelOf('web/0@0 web/1@1')).warnings).toEqual([]);
  });

  test('updates an application for any difference but its count and placement', () => {
    const model = deployed(blueprintOf(1, { a: [0], b: {}, c: {} }));
    const changed = blueprintOf(1, { a: [0, 'new'], b: { options: { x: 1 } }, c: { constraints: 'mem=1G' } });
    expect(brief(plan(changed, model))).toBe('+3 ~b ~c +a/1@3');
  });
});

describe('what is extra', () => {
  const misplaced = modelOf(`${COMPUTE} ceilometer/1@1/lxd/0 ceilometer/2@12/lxd/0 ceilometer/3@1/lxd/1`);

  test('a model that Juju got wrong is fixed, and the misplaced unit is surplus', () => {
    const result = plan(CEILOMETER, misplaced);
    expect(brief(result)).toBe('+0/lxd/0 +ceilometer/4@0/lxd/0');
    expect(result.warnings[0]).toMatch(/^ceilometer\/3 \(on 1\/lxd\/1\) is surplus.*--prune/);
    expect(result.slots).toMatchObject({ 'ceilometer/1': 1, 'ceilometer/2': 2, 'ceilometer/3': 3 });
    expect(brief(plan(CEILOMETER, misplaced, { prune: true }))).toBe(
      '+0/lxd/0 +ceilometer/4@0/lxd/0 -ceilometer/3 -1/lxd/1',
    );
  });

  test('a pair that Juju split is joined again', () => {
    const blueprint = blueprintOf(1, { base: [0], foo: ['lxd:0'], bar: ['foo/0'] });
    const result = plan(blueprint, modelOf('base/0@0 foo/2@0/lxd/1 bar/2@5'));
    expect(brief(result)).toBe('+bar/3@0/lxd/1');
    expect(result.extra).toEqual(['bar/2', '5']);
  });

  test('is reported, and removed only with --prune', () => {
    const relations = [['old:a', 'web:b']];
    const model = deployed(blueprintOf(2, { web: [0, 'lxd:0'], old: [0, 'lxd:1'] }, { relations }));
    const blueprint = blueprintOf(1, { web: [0] });
    const kept = plan(blueprint, model);
    expect(kept.changes).toEqual([]);
    expect(kept.labels).toEqual({ 0: '0', 1: '1' });
    expect(kept.warnings.map((warning) => warning.split(';')[0])).toEqual([
      'web/1 (on 0/lxd/0) is surplus: it fits no slot of the blueprint',
      'application old is not in the blueprint',
      'relation [old:a, web:b] is not in the blueprint',
      'machines 0/lxd/0, 1 and 1/lxd/0 are not in the blueprint',
    ]);
    const pruned = plan(blueprint, model, { prune: true });
    expect(brief(pruned)).toBe('-[old:a web:b] -web/1 -old/0 -old/1 -old -0/lxd/0 -1/lxd/0 -1');
    expect(pruned.warnings).toEqual([]);
  });
});

describe('--map-machines', () => {
  const blueprint = blueprintOf(3, { base: [0, 1, 2], db: [0], web: [1] });
  const model = modelOf('base/0@0 base/1@1 base/2@2 db/0@1 web/0@0/lxd/0');

  test('warns of the pins that contradict where the units are, and obeys them', () => {
    const result = plan(blueprint, model, { mapMachines: 'existing' });
    expect(brief(result)).toBe('+db/1@0 +web/1@1');
    expect(result.warnings.filter((warning) => warning.startsWith('--map-machines'))).toEqual([
      expect.stringContaining('pins 0=0, but the units of blueprint machine 0 are on machine 1'),
      expect.stringContaining('pins 1=1, but machine 1 holds the units of blueprint machine 0'),
    ]);
  });

  test('says nothing of a pin that only chooses among equals', () => {
    const result = plan(blueprintOf(2, { base: [0, 1] }), modelOf('base/0@0 base/1@1'), { mapMachines: '0=1' });
    expect(result).toMatchObject({ changes: [], warnings: [], labels: { 0: '1', 1: '0' } });
  });

  test('a pair takes its machine away from "existing", wherever it stands', () => {
    for (const mapMachines of ['existing,0=1', ' 0 = 1, existing,']) {
      const result = plan(blueprintOf(2, { a: [0], b: [1] }), modelOf('', { 0: '', 1: '' }), { mapMachines });
      expect(brief(result)).toBe('+2 +a +b +a/0@1 +b/0@2');
    }
  });

  test.each([
    ['0=42', 'there is no machine 42; the deployment has 0, 1 and 2'],
    ['7=0', '7 is not a blueprint machine'],
    ['0=0/lxd/0', '0/lxd/0 is a container'],
    ['0=1,1=1', 'machine 1 already stands for 0'],
    ['0=1,0=2', '0 is already mapped to 1'],
    ['exsting', 'write "existing"'],
  ])('refuses %s', (mapMachines, message) => {
    expect(() => plan(blueprint, model, { mapMachines })).toThrow(message);
  });
});

describe('to: all', () => {
  const monitor = { to: 'all' };

  test('puts one unit on each host, later ones too, and none in containers', () => {
    const first = blueprintOf(1, { monitor, web: ['lxd:0', 'new'] });
    const model = deployed(first);
    expect(model.units.map(({ name, machine }) => `${name}@${machine}`)).toEqual([
      'web/0@0/lxd/0',
      'web/1@1',
      'monitor/0@0',
      'monitor/1@1',
    ]);
    expect(plan(first, model)).toMatchObject({ changes: [], warnings: [] });
    expect(brief(plan(blueprintOf(1, { monitor, web: ['lxd:0', 'new', 'new'] }), model))).toBe(
      '+2 +web/2@2 +monitor/2@2',
    );
    expect(plan(first, without(model, 'monitor/0')).changes).toMatchObject([
      { unit: 'monitor/2', machine: '0', slot: 0 },
    ]);
  });

  test('neither keeps a host alive nor makes it pass for another', () => {
    const model = deployed(blueprintOf(0, { monitor, old: {} }));
    expect(brief(plan(blueprintOf(0, { monitor, web: {} }), model, { prune: true }))).toBe(
      '+1 +web +web/0@1 +monitor/1@1 -old/0 -monitor/0 -old -0',
    );
  });

  test('shows that an idle host is one of the blueprint, with no history', () => {
    expect(brief(plan(blueprintOf(1, { monitor, web: [0] }), modelOf('monitor/0@4')))).toBe('+web +web/0@4');
  });

  test('a second unit on a host, or one in a container, is surplus', () => {
    const model = modelOf('web/0@0 monitor/0@0/lxd/0 monitor/1@0 monitor/2@0');
    expect(brief(plan(blueprintOf(0, { monitor, web: {} }), model, { prune: true }))).toBe(
      '-monitor/0 -monitor/2 -0/lxd/0',
    );
  });
});

describe('relations', () => {
  test.each([
    [[['a:x', 'b:y']], [['b:y', 'a:x']], ''],
    [[['a', 'b']], [['b:y', 'a:x']], ''],
    [[['a:x', 'b:y']], [['a:x', 'b']], ''],
    [[['a:x', 'b']], [['a:z', 'b:y']], '+[a:x b] -[a:z b:y]'],
    [
      [
        ['a', 'b'],
        ['a:x', 'b'],
      ],
      [['a:x', 'b:y']],
      '+[a b]',
    ],
    [
      [
        ['a', 'b'],
        ['a:x', 'b'],
      ],
      [
        ['a:x', 'b:y'],
        ['a:z', 'b:y'],
      ],
      '',
    ],
    [
      [
        ['a:x', 'b:y'],
        ['b:y', 'a:x'],
      ],
      [],
      '+[a:x b:y]',
    ],
  ])('%j against %j', (relations, live, changes) => {
    const blueprint = blueprintOf(0, { a: {}, b: {} }, { relations });
    expect(brief(plan(blueprint, modelOf('a/0@0 b/0@1', {}, live), { prune: true }))).toBe(changes);
  });
});

describe('ports', () => {
  const http = (to, port = 80) => ({ to, ports: { http: port } });

  test('two units cannot claim one port on one machine', () => {
    expect(() => plan(blueprintOf(1, { a: http([0]), b: http(['a/0']) }), emptyModel())).toThrow(
      'cannot have a/0 and b/0 on machine 0: both claim port 80',
    );
    expect(() => plan(blueprintOf(1, { a: http([0, 0]) }), emptyModel())).toThrow('a/0 and a/1');
    expect(deployed(blueprintOf(1, { a: http([0]), b: http(['lxd:0']), c: http([0], 81) })).units).toHaveLength(3);
  });

  test('a changed port counts, and so does an extra unit until it is pruned', () => {
    const model = deployed(blueprintOf(1, { a: http([0]), b: http([0], 81) }));
    expect(() => plan(blueprintOf(1, { a: http([0]), b: http([0]) }), model)).toThrow('a/0 and b/0');
    const renamed = blueprintOf(1, { a: http([0]), c: http([0], 81) });
    expect(() => plan(renamed, model)).toThrow(/b\/0 and c\/0.*--prune/);
    expect(brief(plan(renamed, model, { prune: true }))).toBe('+c +c/0@0 -b/0 -b');
  });
});

describe('zones', () => {
  const zones = ['a', 'b', 'c'];
  const zonesOf = ({ changes }) => changes.flatMap(({ zone }) => zone ?? []).join('');

  test('spreads each application, and evens out the whole', () => {
    expect(zonesOf(plan(blueprintOf(0, { db: { units: 2 }, web: { units: 4 } }), emptyModel(), { zones }))).toBe(
      'abcabc',
    );
  });

  test('spreads declared machines by what is in their containers', () => {
    const blueprint = blueprintOf(4, { db: ['lxd:0', 'lxd:2'], web: ['lxd:1', 'lxd:3'] });
    expect(zonesOf(plan(blueprint, emptyModel(), { zones: ['a', 'b'] }))).toBe('abba');
  });

  test('a replacement goes to the zone that lost a unit', () => {
    const blueprint = blueprintOf(0, { web: { units: 3 } });
    const model = applied(blueprint, emptyModel(), plan(blueprint, emptyModel(), { zones }));
    expect(zonesOf(plan(blueprint, without(model, 'web/1'), { zones }))).toBe('b');
  });

  test('keeps to the zones of a constraint', () => {
    const blueprint = blueprintOf(0, { web: { units: 3, constraints: 'zones=c,b,z' } });
    expect(zonesOf(plan(blueprint, emptyModel(), { zones }))).toBe('bcb');
    expect(zonesOf(plan(blueprint, emptyModel()))).toBe('bcz');
    expect(() => plan(blueprint, emptyModel(), { zones: ['x', 'y'] })).toThrow(
      'cannot place web/0 (zones=c,b,z): it must be in zone b or c or z, and the location has 2 zones, x and y',
    );
  });
});

describe('a location that lists its hosts', () => {
  const pool = (...hosts) => ({ location: { type: 'ssh', hosts } });
  const hostsOf = ({ changes }) => changes.flatMap(({ host }) => host ?? []).join(' ');

  test('gives no host away that another machine cannot do without', () => {
    const applications = { a: { constraints: 'tags=x' }, b: { constraints: 'tags=y' }, c: { constraints: 'tags=z' } };
    const hosts = pool(
      { address: 'xy', tags: ['x', 'y'] },
      { address: 'yz', tags: ['y', 'z'] },
      { address: 'xz', tags: ['x', 'z', 'w'] },
    );
    expect(hostsOf(plan(blueprintOf(0, applications, hosts), emptyModel()))).toBe('xy yz xz');
    const tight = pool(
      { address: 'xyz', tags: ['x', 'y', 'z'] },
      { address: 'yzw', tags: ['y', 'z', 'w'] },
      { address: 'xabc', tags: [...'xabc'] },
    );
    expect(hostsOf(plan(blueprintOf(0, applications, tight), emptyModel()))).toMatch(/^xabc /);
  });

  test('spreads over its zones, and spares the tagged hosts', () => {
    const hosts = pool(
      { address: 'ssd', zone: 'a', tags: ['ssd'] },
      { address: 'a1', zone: 'a' },
      { address: 'a2', zone: 'a' },
      { address: 'b1', zone: 'b' },
    );
    expect(hostsOf(plan(blueprintOf(0, { web: { units: 3 } }, hosts), emptyModel()))).toBe('a1 b1 a2');
  });

  test('tells hosts apart by port, and counts one that is listed twice once', () => {
    const hosts = pool(
      { address: 'gate', port: 2201 },
      { address: 'gate', port: 2202 },
      { address: 'gate', port: 2201 },
    );
    expect(hostsOf(plan(blueprintOf(0, { web: { units: 2 } }, hosts), emptyModel()))).toBe('gate:2201 gate:2202');
    expect(() => plan(blueprintOf(0, { web: { units: 3 } }, hosts), emptyModel())).toThrow("location's 2 hosts");
  });

  test('a refusal counts what ruled each host out', () => {
    const hosts = pool(
      'plain1',
      'plain2',
      { address: 'old', tags: ['ssd', 'old'], zone: 'a' },
      { address: 'far', tags: ['ssd'], zone: 'b' },
      { address: 'one', tags: ['ssd'], zone: 'a' },
      { address: 'two', tags: ['ssd'], zone: 'a' },
    );
    const sized = (units) => blueprintOf(0, { db: { units, constraints: 'tags=ssd,^old zones=a' } }, hosts);
    expect(() => plan(sized(3), deployed(sized(1)))).toThrow(
      "cannot place db/2 (tags=ssd,^old zones=a): of the location's 6 hosts, 2 lack the tag ssd, 1 has the tag old, 1 is outside zone a, 1 is in use and 1 goes to another new machine",
    );
  });
});
