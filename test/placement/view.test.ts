import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { renderPlan } from '../../src/cli/views/plan.ts';
import { plan } from '../../src/planner/plan.ts';
import { blueprintOf, deployed, modelOf, without } from './support.ts';

function view(blueprint, model, { colour = false, ...options } = {}) {
  return renderPlan('shop', model, plan(blueprint, model, options), { colour });
}

test('marks what is added, updated and removed', () => {
  const model = deployed(blueprintOf(1, { db: [0], old: ['lxd:0'] }, { relations: [['old:db', 'db:sql']] }));
  const blueprint = blueprintOf(
    1,
    { db: { to: [0], options: { size: 2 } }, web: { to: ['kvm:new'], constraints: 'mem=1G' } },
    { relations: [['web:db', 'db:sql']] },
  );
  const text = view(blueprint, model, { prune: true, zones: ['a'] });
  expect(text).toBe(`Machines
  0            blueprint machine 0
  ├─ db/0
- └─ 0/lxd/0
-    └─ old/0
+ 1            zone a, mem=1G
+ └─ 1/kvm/0   mem=1G
+    └─ web/0  slot 0 (kvm:new) is empty

Applications
+ web
~ db
- old

Relations
+ web:db to db:sql
- old:db to db:sql

Plan for shop: add 1 machine, 1 container, 1 application, 1 unit and 1 relation; update 1 application; remove 1 container, 1 application, 1 unit and 1 relation.
`);
  const coloured = view(blueprint, model, { prune: true, zones: ['a'], colour: true });
  expect(coloured).toContain('\x1b[31m- old');
  expect(stripVTControlCharacters(coloured)).toBe(text);
});

test('with nothing to do, says so, and still shows what it inferred', () => {
  const blueprint = blueprintOf(1, { web: [0] });
  expect(view(blueprint, deployed(blueprint))).toBe('No changes to shop.\n');
  expect(view(blueprint, modelOf('web/3@12'))).toBe(
    'Machine map (blueprint = live)\n  0 = 12  it holds web/3\n\nNo changes to shop.\n',
  );
});

test('of a large deployment, shows only what changes', () => {
  const blueprint = blueprintOf(0, { a: { units: 200 }, b: { units: 200, to: ['a'] }, c: { units: 200, to: ['a'] } });
  expect(view(blueprint, without(deployed(blueprint), 'b/150'))).toBe(`Machines
  150
+ ├─ b/200               slot 150 (a) is empty; it belongs with a/150
  └─ (2 unchanged)
  (199 hosts unchanged)

Plan for shop: add 1 unit.
`);
});

test('cuts a long plan short, but not before its removals', () => {
  const model = deployed(blueprintOf(0, { a: { units: 300 }, z: {} }));
  const lines = view(blueprintOf(0, { a: { units: 300 }, b: { units: 300, to: ['a'] } }), model, { prune: true }).split(
    '\n',
  );
  expect(lines.slice(1, 3)).toEqual(['- 300', '- └─ z/0']);
  expect(lines).toContain('  … and 502 more lines; --json lists every change');
});
