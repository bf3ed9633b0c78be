import { expect, test } from 'vitest';
import { Feed } from '../../src/controller/operations/feed.ts';
import { blueprint, server } from '../deploy/support.ts';
import { kill, newHome } from '../support/home.ts';
import { followEvents, listening } from './support.ts';

/** The units that a client would show, having seen only these events. */
function unitsFrom(events) {
  const latest = new Map(events.flatMap(({ kind, unit, status }) => (kind === 'unit' ? [[unit, status]] : [])));
  return Object.fromEntries([...latest].filter(([, status]) => status));
}

test('the event stream keeps a client true to the status, and resumes where it left off', async () => {
  const home = newHome(blueprint({ web: server({ units: 2 }) }));
  const api = await listening(home);
  const first = await followEvents(api);
  await home.ok('deploy', 'app.yaml');
  const deployed = await home.units();
  await expect.poll(() => unitsFrom(first.events)).toEqual(deployed);
  expect(first.events[0].kind).toBe('reset');
  first.close();
  const seen = [...first.events];

  await home.ok('remove-unit', 'web/1', '--yes');
  await kill(deployed['web/0'].pid);
  await expect.poll(() => home.unit('web/0')).toMatchObject({ state: 'ready', restarts: 1 });
  const second = await followEvents(api, seen.at(-1).id);
  await expect.poll(() => unitsFrom([...seen, ...second.events])).toEqual(await home.units());
  expect(second.events.map(({ kind }) => kind)).not.toContain('reset');
  const ended = () =>
    second.events.flatMap(({ kind, operation }) => (kind === 'operation' && operation.endedAt ? [operation.kind] : []));
  await expect.poll(ended).toEqual(expect.arrayContaining(['remove-unit', 'recover']));

  await home.ok('controller', 'stop');
  await home.ok('controller', 'start');
  const third = await followEvents(api, second.events.at(-1).id);
  await home.ok('destroy', 'app', '--yes');
  await expect.poll(() => third.events).toContainEqual(expect.objectContaining({ kind: 'deployment', status: null }));
  expect(third.events[0].kind).toBe('reset');
});

// On the class, since a real deployment would need minutes to make this many events.
test('a reader that falls behind is dropped, and holds up no other', async () => {
  const feed = new Feed({ random: () => 'life', clock: { after: () => () => {} } }, () => {});
  const never = new AbortController().signal;
  let read = 0;
  let dropped = false;
  void feed.follow(undefined, async () => void read++, never);
  void feed
    .follow(undefined, () => new Promise(() => {}), never)
    .then(() => {
      dropped = true;
    });
  let published = 0;
  for (; !dropped && published < 1e6; published += 1000) {
    feed.publish(Array(1000).fill({ kind: 'unit' }));
    await new Promise(setImmediate);
  }
  expect([dropped, read]).toEqual([true, published + 1]);

  const again = [];
  void feed.follow('life-0', async ({ kind }) => void again.push(kind), never);
  expect(again).toEqual(['reset']);
});
