import { describe, expect, test } from 'vitest';
import { planEdit } from '../../src/planner/edits/edit.ts';
import { plan } from '../../src/planner/plan.ts';
import { applied, blueprintOf, brief, deployed } from './support.ts';

// base/0@0 base/1@1 foo/0@0/lxd/0 foo/1@1/lxd/0 bar/0@0/lxd/0 bar/1@1/lxd/0 db/0@2/lxd/0 web/0@3 web/1@4 proxy/0@3 proxy/1@4
const BLUEPRINT = blueprintOf(
  2,
  {
    base: [0, 1],
    foo: ['lxd:0', 'lxd:1'],
    bar: ['foo/0', 'foo/1'],
    db: { to: ['lxd:new'], ports: { sql: 5432 } },
    web: { units: 2, needs: { db: 'required' }, ports: { http: 80 } },
    proxy: { units: 2, to: ['web'], needs: { backends: 'optional' } },
  },
  {
    relations: [
      ['web:db', 'db:sql'],
      ['proxy:backends', 'web:http'],
    ],
  },
);

const add = (application, count = 1, ...to) => ({ kind: 'add-unit', application, count, to });
const scale = (application, count) => ({ kind: 'scale', application, count });
const remove = (...units) => ({ kind: 'remove-unit', units });
const removeApplication = (application) => ({ kind: 'remove-application', application });
const removeMachine = (machine, force = false) => ({ kind: 'remove-machine', machine, force });
const replace = (...names) => ({
  kind: 'replace',
  units: names.filter((name) => /^\D/.test(name)),
  machines: names.filter((name) => /^\d/.test(name)),
});

function modelAfter(blueprint, edits) {
  return edits.reduce(
    (model, edit) => applied(blueprint, model, planEdit(blueprint, model, edit)),
    deployed(blueprint),
  );
}

/** The plan for the last of some edits to a fresh deploy. */
function last(edits, blueprint = BLUEPRINT, options = {}) {
  return planEdit(blueprint, modelAfter(blueprint, edits.slice(0, -1)), edits.at(-1), options);
}

describe('adding', () => {
  test.each([
    ['fills the lowest empty slot', [remove('foo/1', 'foo/0'), add('foo')], '+foo/2@0/lxd/0'],
    ['makes the container again', [remove('foo/1', 'bar/1'), add('bar')], '+1/lxd/1 +bar/2@1/lxd/1'],
    ['makes a declared machine again', [removeMachine('0', true), add('foo'), add('base')], '+base/2@5'],
    [
      'goes past the blueprint as its "to" would',
      [add('db', 2)],
      '+5 +5/lxd/0 +6 +6/lxd/0 +db/1@5/lxd/0 +db/2@6/lxd/0',
    ],
    ['gives a new machine after a numbered one', [add('foo')], '+5 +foo/2@5'],
    ['follows a leader that has grown', [scale('web', 3), add('proxy', 2)], '+6 +proxy/2@5 +proxy/3@6'],
    ['joins a follower that has grown', [add('proxy'), add('web')], '+web/2@5'],
    ['does not join a follower that was put with another leader', [add('proxy', 1, '3'), add('web')], '+5 +web/2@5'],
    ['does not double up with a surplus unit', [add('web'), remove('web/0', 'proxy/0'), add('web')], '+6 +web/3@6'],
    ['scales up into the gaps first', [remove('web/0'), scale('web', 3)], '+5 +web/2@3 +web/3@5'],
    ['to a machine', [add('base', 1, '3')], '+base/2@3'],
    ['to a container', [add('base', 1, '1/lxd/0')], '+base/2@1/lxd/0'],
    ['to a unit, by its live name', [remove('foo/0'), add('foo'), add('base', 1, 'foo/2')], '+base/2@0/lxd/0'],
    ['to a new container', [add('base', 2, 'lxd:0', 'kvm:0')], '+0/lxd/1 +0/kvm/0 +base/2@0/lxd/1 +base/3@0/kvm/0'],
    ['beside a unit in a container', [add('base', 1, 'lxd:foo/1')], '+1/lxd/1 +base/2@1/lxd/1'],
    ['to new machines', [add('base', 2, 'new, lxd')], '+5 +6 +6/lxd/0 +base/2@5 +base/3@6/lxd/0'],
    ['the rest as the blueprint says', [remove('base/1'), add('base', 2, '4')], '+base/2@4 +base/3@1'],
  ])('%s', (_name, edits, changes) => {
    expect(brief(last(edits))).toBe(changes);
  });

  test('a unit placed by hand takes the empty slot that it fits, and no other', () => {
    const lost = remove('foo/0', 'bar/0', 'foo/1', 'bar/1');
    expect(last([lost, add('foo', 1, 'lxd:1')]).changes.at(-1).slot).toBe(1);
    expect(last([lost, add('foo', 1, '1')]).changes.at(-1).slot).toBe(2);
    expect(plan(BLUEPRINT, modelAfter(BLUEPRINT, [lost, add('foo', 2, 'lxd:1', '1')])).slots).toEqual({});
  });

  test('a declared machine that is made again has its label', () => {
    expect(last([removeMachine('0', true), add('base')]).labels).toEqual({ 1: '1', 5: '0' });
  });

  test('to a zone', () => {
    const options = { zones: ['a', 'b'] };
    expect(last([add('base', 2, 'zone=b')], BLUEPRINT, options).changes).toMatchObject([
      { zone: 'b' },
      { zone: 'a' },
      {},
      {},
    ]);
    expect(() => last([add('base', 1, 'zone=c')], BLUEPRINT, options)).toThrow('it must be in zone c');
  });

  test('an application that the blueprint has dropped can still grow', () => {
    const model = deployed(blueprintOf(1, { base: [0], old: ['base/0'] }));
    expect(brief(planEdit(blueprintOf(0, {}), model, add('old')))).toBe('+1 +old/1@1');
  });
});

describe('removing', () => {
  test.each([
    ['a container stays while it has a unit', [remove('foo/0')], '-foo/0'],
    ['a container goes with its last unit', [remove('foo/0', 'bar/0', 'foo/0')], '-foo/0 -bar/0 -0/lxd/0'],
    ['a declared machine stays', [remove('base/0', 'foo/0', 'bar/0')], '-base/0 -foo/0 -bar/0 -0/lxd/0'],
    ['a host made for a container goes with it', [remove('db/0')], '-db/0 -2/lxd/0 -2'],
    ['a host stays while it has a container', [add('base', 1, '2'), remove('base/2')], '-base/2'],
    ['scaling down takes the highest slots', [remove('web/0'), scale('web', 3), scale('web', 1)], '-web/3 -web/1 -5'],
    ['scaling to the same count does nothing', [scale('web', 2)], ''],
    [
      'an application takes its relations',
      [removeApplication('web')],
      '-[web:db db:sql] -[proxy:backends web:http] -web/0 -web/1 -web',
    ],
    [
      'what was required can go after what required it',
      [removeApplication('web'), removeApplication('db')],
      '-db/0 -db -2/lxd/0 -2',
    ],
    ['an idle machine', [remove('base/0', 'foo/0', 'bar/0'), removeMachine('0')], '-0'],
    ['a machine with all that is on it', [removeMachine('1', true)], '-base/1 -bar/1 -foo/1 -1/lxd/0 -1'],
    ['a container, and the host that was made for it', [removeMachine('2/lxd/0', true)], '-db/0 -2/lxd/0 -2'],
  ])('%s', (_name, edits, changes) => {
    expect(brief(last(edits)).split(' ').sort()).toEqual(changes.split(' ').sort());
  });

  test('a required need may lose one of two relations', () => {
    const relations = [
      ['web:db', 'a:sql'],
      ['web:db', 'b:sql'],
    ];
    const sql = { ports: { sql: 5432 } };
    const blueprint = blueprintOf(0, { a: sql, b: sql, web: { needs: { db: 'required' } } }, { relations });
    expect(brief(last([removeApplication('a')], blueprint))).toBe('-[web:db a:sql] -a/0 -a -0');
    expect(() => last([removeApplication('a'), removeApplication('b')], blueprint)).toThrow('web requires it');
  });
});

describe('replacing', () => {
  test.each([
    ['a unit on a declared machine', [replace('base/1')], '+base/2@1 -base/1'],
    ['a unit that shares its machine, and its port', [replace('web/0')], '+web/2@3 -web/0'],
    ['a machine goes with its last unit', [replace('db/0')], '+5 +5/lxd/0 +db/1@5/lxd/0 -db/0 -2/lxd/0 -2'],
    ['units that belong together', [replace('web/1', 'proxy/1')], '+5 +proxy/2@5 +web/2@5 -web/1 -proxy/1 -4'],
    ['a container', [replace('1/lxd/0')], '+1/lxd/1 +bar/2@1/lxd/1 +foo/2@1/lxd/1 -bar/1 -foo/1 -1/lxd/0'],
    [
      'a host, however often its parts are named',
      [replace('1', '1/lxd/0', 'foo/1', '1')],
      '+5 +5/lxd/0 +base/2@5 +bar/2@5/lxd/0 +foo/2@5/lxd/0 -base/1 -bar/1 -foo/1 -1/lxd/0 -1',
    ],
    ['no slot that was empty before', [remove('web/0', 'proxy/1'), replace('4')], '+5 +web/2@5 -web/1 -4'],
    ['past the blueprint', [scale('web', 3), add('proxy'), replace('5')], '+6 +proxy/3@6 +web/3@6 -proxy/2 -web/2 -5'],
    ['by hand on a machine', [add('base', 1, '3'), replace('base/2')], '+base/3@3 -base/2'],
    [
      'by hand in a container',
      [add('base', 1, 'kvm:3'), replace('base/2')],
      '+3/kvm/1 +base/3@3/kvm/1 -base/2 -3/kvm/0',
    ],
    ['an idle declared machine', [remove('base/0', 'foo/0', 'bar/0'), replace('0')], '+5 -0'],
  ])('%s', (_name, edits, changes) => {
    expect(brief(last(edits))).toBe(changes);
  });

  test('keeps slots and labels, so that the next deploy has nothing to do', () => {
    const model = modelAfter(BLUEPRINT, [replace('0', '4', 'db/0', 'foo/1')]);
    expect(model.machines.find(({ id }) => id === '5').label).toBe('0');
    const next = plan(BLUEPRINT, model);
    expect([next.changes, next.slots, next.warnings]).toEqual([[], {}, []]);
  });

  test('makes machines to the constraints that the blueprint has now', () => {
    const sized = (mem) => blueprintOf({ 0: mem }, { a: [0], b: { constraints: `cores=2 ${mem}` } });
    const { changes } = planEdit(sized('mem=2G'), deployed(sized('mem=1G')), replace('0', 'b/0'));
    expect(changes.slice(0, 2)).toMatchObject([{ constraints: 'mem=2G' }, { constraints: 'cores=2 mem=2G' }]);
  });

  test('an application that the blueprint has dropped', () => {
    const model = deployed(blueprintOf(0, { old: { constraints: 'mem=1G' } }));
    expect(planEdit(blueprintOf(0, {}), model, replace('0')).changes.slice(0, 2)).toMatchObject([
      { machine: '1', constraints: 'mem=1G' },
      { unit: 'old/1', slot: 0 },
    ]);
  });
});

describe('to: all', () => {
  const blueprint = blueprintOf(1, { monitor: { to: 'all' }, web: [0, 'new'] });

  test.each([
    [
      'covers a new host',
      [add('web', 2, 'lxd:0', 'lxd')],
      '+0/lxd/0 +2 +2/lxd/0 +web/2@0/lxd/0 +web/3@2/lxd/0 +monitor/2@2',
    ],
    ['does not come back where it was removed', [remove('monitor/0'), scale('web', 3)], '+2 +web/2@2 +monitor/2@2'],
    ['does not come back once its application is removed', [removeApplication('monitor'), add('web')], '+2 +web/2@2'],
    ['keeps no host alive', [remove('web/1')], '-web/1 -monitor/1 -1'],
    ['comes back on a replacement', [replace('web/1')], '+2 +monitor/2@2 +web/2@2 -web/1 -monitor/1 -1'],
    ['is replaced where it is', [replace('monitor/1')], '+monitor/2@1 -monitor/1'],
    ['needs no --force', [remove('web/0'), removeMachine('0')], '-monitor/0 -0'],
  ])('%s', (_name, edits, changes) => {
    expect(brief(last(edits, blueprint))).toBe(changes);
  });

  test('has no count to change', () => {
    expect(() => last([scale('monitor', 5)], blueprint)).toThrow('one unit on each host');
  });

  test('counts toward the limit', () => {
    expect(() => last([scale('web', 50_001)], blueprint)).toThrow('cannot have 100002 units');
  });
});

test.each([
  [[add('wbe')], 'not-found', 'there is no application wbe; the deployment has bar, base, db, foo, proxy and web'],
  [[removeApplication('foo'), add('foo')], 'not-found', 'deploying again brings it back'],
  [[removeApplication('constructor')], 'not-found', 'there is no application constructor'],
  [[remove('web/0', 'web/7')], 'not-found', 'cannot remove web/7: there is no unit web/7; web has web/0 and web/1'],
  [[remove('web')], 'not-found', 'web has web/0 and web/1'],
  [[removeMachine('9')], 'not-found', 'there is no machine 9; the deployment has 0, 0/lxd/0, 1, 1/lxd/0'],
  [[replace('9')], 'not-found', 'cannot replace machine 9: there is no machine 9'],
  [[add('base', 1, 'lxd:9')], 'not-found', 'there is no machine 9'],
  [[add('base', 1, 'lxd:foo/5')], 'not-found', 'there is no unit foo/5'],
  [[add('base', 1, 'foo')], 'invalid', 'name a machine'],
  [[add('base', 1, '')], 'invalid', 'name a machine'],
  [[add('base', 1, '0', '1')], 'invalid', 'add "-n 2"'],
  [[add('base', 0)], 'invalid', '1 or more'],
  [[scale('base', -1)], 'invalid', '0 or more'],
  [[scale('base', 1.5)], 'invalid', 'whole number'],
  [[scale('base', 1e12)], 'invalid', 'at most 100000'],
  [[add('web', 1, '3')], 'conflict', 'cannot have web/0 and web/2 on machine 3: both claim port 80'],
  [
    [removeMachine('0')],
    'conflict',
    'it holds base/0, bar/0, foo/0 and container 0/lxd/0; empty it first, or add --force',
  ],
  [[removeApplication('db')], 'conflict', 'cannot remove db: web requires it as "db"; remove web first'],
])('refuses %j', (edits, code, message) => {
  expect(() => last(edits)).toThrow(expect.objectContaining({ code, message: expect.stringContaining(message) }));
});
