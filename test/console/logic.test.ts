// The parts of the console that need no browser. The page itself is tested in test/lab/console.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEvents, deploymentViewOf } from '../../src/console/data/deployment-view.ts';
import { MAX_LINES, Tail } from '../../src/console/data/tail.ts';
import { drawGraph } from '../../src/console/deployments/graph-layout.ts';
import { contentsOf } from '../../src/console/deployments/machine-contents.ts';
import { tokensOf } from '../../src/console/editor/highlight.ts';
import { links, parseRoute } from '../../src/console/routes.ts';
import { sliceOf } from '../../src/console/ui/viewport.ts';
import { seeded } from '../support/seed.ts';

const SEEDED = seeded(200);
const unitEvent = (unit, status, deployment = 'shop') => ({ kind: 'unit', deployment, unit, status });
const machineEvent = (machine, status) => ({ kind: 'machine', deployment: 'shop', machine, status });
const after = (events, view = deploymentViewOf(null)) => applyEvents('shop', view, events);

test.for([
  [links.deployments, { view: 'deployments' }],
  [links.deploy(), { view: 'deploy' }],
  [links.deployment('deploy'), { view: 'deployment', deployment: 'deploy', tab: 'overview' }],
  [links.deployment('shop', 'units'), { view: 'deployment', deployment: 'shop', tab: 'units' }],
  [links.unit('shop', 'web/10'), { view: 'unit', deployment: 'shop', id: 'web/10' }],
  [links.machine('shop', '3/lxd/0'), { view: 'machine', deployment: 'shop', id: '3/lxd/0' }],
  [links.operation('a b?'), { view: 'operation', id: 'a b?' }],
  ['', { view: 'deployments' }],
  ['#/deployments/shop/constructor', { view: 'unknown' }],
  ['#/deployments/%', { view: 'unknown' }],
])('the address "%s" names its view', ([link, route]) => {
  expect(parseRoute(link)).toEqual(route);
});

test('events give the same picture however they are batched, and when the last ones come twice', () => {
  const status = fc.record({ machine: fc.constantFrom('0', '1', '1/lxd/0'), state: fc.constantFrom('ready', 'lost') });
  const event = fc.oneof(
    fc.tuple(fc.constantFrom('web/2', 'web/10', 'db/0'), fc.option(status)).map((given) => unitEvent(...given)),
    fc.tuple(fc.constantFrom('0', '1', '1/lxd/0'), fc.option(status)).map((given) => machineEvent(...given)),
    fc.constantFrom({ state: 'ready' }, null).map((head) => ({ kind: 'deployment', deployment: 'shop', status: head })),
  );
  fc.assert(
    fc.property(fc.array(event, { maxLength: 20 }), fc.nat(20), (events, from) => {
      const whole = after(events);
      expect(events.reduce((view, one) => after([one], view), deploymentViewOf(null))).toEqual(whole);
      expect(after(events.slice(from), whole)).toEqual(whole);
    }),
    SEEDED,
  );
});

test('a change of state sorts nothing again, and another deployment changes nothing at all', () => {
  const view = after(['web/10', 'web/2'].map((unit) => unitEvent(unit, { machine: '0', state: 'ready' })));
  expect(view.layout.units).toEqual(['web/2', 'web/10']);
  expect(after([unitEvent('web/2', { machine: '0', state: 'lost' })], view).layout).toBe(view.layout);
  expect(after([unitEvent('web/2', null, 'other')], view)).toBe(view);
});

test("a crowded machine's card counts what it leaves out", () => {
  const events = [...Array(100).keys()].flatMap((n) => [
    machineEvent(`0/lxd/${n}`, {}),
    unitEvent(`web/${n}`, { machine: `0/lxd/${n}` }),
  ]);
  const { layout } = after(events);
  const { containers, more } = contentsOf(layout, '0', () => true);
  expect(containers.flatMap(({ id, units }) => [id, ...units])).toHaveLength(200 - more);
  expect(more).toBeGreaterThan(180);
  expect(contentsOf(layout, '0', (unit) => unit === 'web/77')).toMatchObject({
    containers: [{ id: '0/lxd/77', units: ['web/77'] }],
    more: 0,
  });
});

test('a slice covers the window, and leaves room for exactly the other rows', () => {
  const sum = (heights) => heights.reduce((total, height) => total + height, 0);
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 300 })), fc.nat(1500), fc.nat(800), (heights, top, height) => {
      const { first, end, before, after } = sliceOf(heights.length, (index) => heights[index], top, top + height);
      expect([before, after]).toEqual([sum(heights.slice(0, first)), sum(heights.slice(end))]);
      expect(before).toBeLessThanOrEqual(top);
      expect(sum(heights.slice(0, end))).toBeGreaterThanOrEqual(Math.min(top + height, sum(heights)));
      expect(sum(heights.slice(first + 1, Math.max(first + 1, end - 1)))).toBeLessThanOrEqual(height);
    }),
    SEEDED,
  );
});

test('output is kept as a terminal would show it, and only its end', () => {
  const tail = new Tail();
  for (const piece of ['\u001b[3', '1mred\u001b[0m\r\n10%\r', '100%\nunfin', 'ished']) tail.push(piece);
  expect(tail.lines.map(({ text }) => text)).toEqual(['red', '100%', 'unfinished']);
  tail.push(`${'line\n'.repeat(5000)}${'x'.repeat(100_000)}\n`);
  expect(tail.lines).toHaveLength(MAX_LINES);
  expect(tail.lines.at(-1).text).toMatch(/^x{2000}…$/);
});

test('colouring changes no letter of a line, or the caret would be off', () => {
  const line = fc.string({ unit: fc.constantFrom(' ', 'a', ':', '#', '"', "'", '\\', '{', '}', '-', ',', 'é') });
  fc.assert(
    fc.property(line, (text) => tokensOf(text).reduce((all, token) => all + token.text, '') === text),
    SEEDED,
  );
  expect(tokensOf('- url: http://a/#b # c').filter(({ kind }) => kind)).toEqual([
    { kind: 'key', text: 'url' },
    { kind: 'comment', text: '# c' },
  ]);
});

test.for(['LR', 'TB'])('a graph (%s) with cycles, twin relations and loops has every one drawn', (direction) => {
  const relations = ['a:x b:x', 'a:y b:y', 'b a', 'c:peer c:peer', 'b constructor', 'constructor a'];
  const { nodes, edges, width, height } = drawGraph(
    relations.map((pair) => pair.split(' ')),
    direction,
  );
  expect([...nodes.keys()].sort()).toEqual(['a', 'b', 'c', 'constructor']);
  expect(new Set(edges.map(({ path }) => path)).size).toBe(relations.length);
  expect([width, height, ...edges.map(({ path }) => path)].join()).not.toMatch(/NaN|Infinity|undefined/);
});
