import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextHook, nextRemovalHook } from '../../src/drivers/charm/agent/hooks/next-hook.ts';
import { CharmStore } from '../../src/drivers/charm/agent/state.ts';
import { scratch } from '../support/billet.ts';
import { seeded } from '../support/seed.ts';

/** A change to what is wanted, or a try at the next hook, which may fail. */
const events = fc.array(
  fc.oneof(
    { arbitrary: fc.record({ kind: fc.constant('try'), succeeds: fc.boolean() }), weight: 6 },
    fc.record({ kind: fc.constantFrom('add', 'write', 'remove', 'relate', 'option'), value: fc.nat(1) }),
    fc.record({ kind: fc.constantFrom('add', 'write'), value: fc.nat(1) }),
  ),
  { minLength: 40, maxLength: 120 },
);

test('whatever changes and whichever hooks fail, a charm ends up told of what is wanted, in order', () => {
  const store = new CharmStore(scratch());
  fc.assert(
    fc.property(events, (all) => {
      let state = store.draft();
      let numbers = 0;
      const spec = { charm: { defaults: {} }, application: { settings: {}, secrets: {} }, secrets: {}, relations: {} };
      const wanted = { unit: 'web/0', address: '', options: { a: 0 }, spec, restart: 0, boot: 'one', now: 0 };
      const relate = () => {
        spec.relations = { [numbers++]: { endpoint: 'db', application: 'db', data: {}, units: {} } };
      };
      relate();
      /** What the charm has acted on, as a hook that fails half way has too. */
      const told = { relations: {} };
      const succeeded = {};

      const attempt = (hook, succeeds) => {
        hook.begin?.(state);
        const { id, unit = '' } = hook.relation ?? {};
        const event = hook.name.replace('db-relation-', '');
        if (event === 'config-changed') told.option = wanted.options.a;
        if (event === 'created') told.relations[id] = {};
        if (event === 'joined' || event === 'changed') told.relations[id][unit] = spec.relations[id].units[unit];
        if (event === 'departed') delete told.relations[id][unit];
        if (event === 'broken') {
          expect(told.relations[id] ?? {}).toEqual({});
          delete told.relations[id];
        }
        if (!succeeds) return;
        hook.apply(state);
        hook.finish?.(state);
        state = structuredClone(state);
        const key = id === undefined ? 'unit' : `${id} ${unit}`;
        succeeded[key] = `${succeeded[key] ?? ''}${event} `;
      };
      const finish = (next) => {
        for (let left = 500, hook = next(); hook; hook = next()) {
          expect(left--).toBeGreaterThan(0);
          attempt(hook, true);
        }
      };

      for (const { kind, value, succeeds } of all) {
        const [{ units }] = Object.values(spec.relations);
        const name = Object.keys(units).at(-value);
        const hook = kind === 'try' && nextHook(state, wanted);
        if (hook) attempt(hook, succeeds);
        if (kind === 'add') units[`db/${numbers++}`] = { v: '0' };
        if (kind === 'write' && name) units[name] = { v: String(1 - units[name].v) };
        if (kind === 'remove') delete units[name];
        if (kind === 'relate' && value) relate();
        if (kind === 'option') wanted.options = { a: value };
      }
      finish(() => nextHook(state, wanted));
      const [[id, { units }]] = Object.entries(spec.relations);
      expect(told).toEqual({ option: wanted.options.a, relations: { [id]: units } });

      finish(() => nextRemovalHook(state, 'web/0'));
      expect(told.relations).toEqual({});
      const { unit, ...related } = succeeded;
      expect(unit).toMatch(/^install leader-settings-changed (config-changed )+start (config-changed )*stop remove $/);
      for (const hooks of Object.values(related))
        expect(hooks).toMatch(/^((created )?broken |(joined (changed )*)?departed )$/);
    }),
    seeded(200),
  );
});

test.each([
  ['stop', { stopped: true }, {}, ['start']],
  ['stop', { restart: 1 }, { restart: 1 }, ['stop', 'start']],
  ['start', { restart: 1 }, { restart: 1 }, ['start']],
  ['start', { restart: 1 }, { restart: 1, stopped: true }, ['stop']],
])('a %s hook that fails under %j is followed under %j by %j', (failing, first, then, hooks) => {
  const state = new CharmStore(scratch()).draft();
  const spec = { charm: { defaults: {} }, application: { settings: {}, secrets: {} }, secrets: {}, relations: {} };
  const runUpTo = (last, assignment) => {
    const wanted = { unit: 'web/0', address: '', options: {}, spec, restart: 0, boot: 'one', now: 0, ...assignment };
    const names = [];
    for (let hook = nextHook(state, wanted); hook && names.length < 9; hook = nextHook(state, wanted)) {
      names.push(hook.name);
      hook.begin(state);
      if (hook.name === last) break;
      hook.apply(state);
    }
    return names;
  };
  runUpTo();
  expect(runUpTo(failing, first).at(-1)).toBe(failing);
  expect(runUpTo(undefined, then)).toEqual(hooks);
});
