import { setImmediate as settle } from 'node:timers/promises';
import Driver from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { Controller } from '../../src/controller/controller.ts';
import { startReconciler } from '../../src/controller/engine/reconciler.ts';
import { DRIVERS } from '../../src/drivers/control-drivers.ts';
import { Drivers } from '../../src/drivers/driver.ts';
import { openSqlite } from '../../src/store/sqlite/sqlite.ts';
import { Store } from '../../src/store/store.ts';
import { blueprintOf, envOf, machineRecord, server, stateOf } from './support.ts';

const revisions = [{ applications: { web: server() } }];

/** A clock that moves only when it is told to. */
function manualClock() {
  const timers = new Set();
  let now = 0;
  return {
    timers,
    now: () => now,
    after(ms, then) {
      const timer = { at: now + ms, then };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    async fireNext() {
      const [timer] = [...timers].sort((a, b) => a.at - b.at);
      timers.delete(timer);
      now = timer.at;
      timer.then();
      await settle();
    },
  };
}

/** Starts a reconciler that is to fix each machine with a label, and fails with each of `errors` in turn. */
async function labelled(errors) {
  const clock = manualClock();
  const [runs, logged] = [[], []];
  const write = ({ err, ...fields }, message) => logged.push({ ...fields, message, err: err?.message });
  const env = envOf({ clock, log: { info: write, error: write } });
  const state = await stateOf({ revisions, env, machines: { 0: { label: 'a' }, 1: {} } });
  const change = (fields) => state.update((tx) => tx.patch('machines', '0', fields)).then(settle);
  const queue = startReconciler(
    { state, env, signal: new AbortController().signal },
    {
      name: 'labels',
      records: 'machines',
      next(view, id) {
        const label = view.get('machines', id)?.label;
        return label && { kind: label };
      },
      async run({ kind }, id) {
        runs.push(`${kind} ${id} at ${clock.now()}`);
        if (errors.length > 0) throw new Error(errors.shift());
      },
    },
  );
  await settle();
  return { clock, runs, logged, change, queue, state };
}

test('a failing action backs off, whatever else changes, until the action itself does', async () => {
  const { clock, runs, change, queue } = await labelled(Array(9).fill('no route'));
  await change({ lastError: { message: 'no route' } });
  await clock.fireNext();
  await clock.fireNext();
  expect(runs).toEqual(['a 0 at 0', 'a 0 at 250', 'a 0 at 750']);
  await change({ label: 'b' });
  queue.retryFailing();
  await settle();
  expect(runs.slice(3)).toEqual(['b 0 at 750', 'b 0 at 750']);
  await change({ label: undefined });
  expect(clock.timers.size).toBe(0);
});

test('a record that is added gets its action, and an action that stays due is repeated after a pause', async () => {
  const { clock, runs, state, change } = await labelled([]);
  await clock.fireNext();
  await change({ label: undefined });
  await state.update((tx) => tx.put('machines', { ...machineRecord('2'), label: 'c' }));
  await settle();
  expect(runs).toEqual(['a 0 at 0', 'a 0 at 250', 'c 2 at 250']);
});

test('a failure is logged with its deployment, again when it changes or has lasted, and so is its end', async () => {
  const { clock, logged } = await labelled(['no route', 'no route', ...Array(36).fill('refused')]);
  for (let step = 0; step < 38; step++) await clock.fireNext();
  const where = { deployment: 'shop', reconciler: 'labels', key: '0' };
  expect(logged).toEqual([
    { ...where, message: 'step failed', err: 'no route', failures: 1 },
    { ...where, message: 'step failed', err: 'refused', failures: 3 },
    { ...where, message: 'step failed', err: 'refused', failures: 36 },
    { ...where, message: 'step no longer fails', failures: 38 },
  ]);
});

test("a spec is rendered again when a provider's endpoint changes, and not for its other reports", async () => {
  const rendered = [];
  const counting = (driver) => ({
    ...driver,
    render(view, vault, unit, definition) {
      rendered.push(unit.id);
      return driver.render(view, vault, unit, definition);
    },
  });
  const applications = { db: server(), web: server({ needs: { db: 'required' } }), other: server() };
  const state = await stateOf({
    env: envOf({ drivers: new Drivers(DRIVERS.all.map(counting)) }),
    revisions: [{ applications, relations: [['web:db', 'db']] }],
    units: { 'db/0': {}, 'db/1': {}, 'web/0': {}, 'other/0': {} },
  });
  const rendersAfter = async (table, id, fields) => {
    rendered.length = 0;
    await state.update((tx) => tx.patch(table, id, fields));
    return [...rendered];
  };
  const { report } = state.get('units', 'db/0');
  expect(await rendersAfter('units', 'db/0', { report: { ...report, restarts: 1 } })).toEqual([]);
  expect(await rendersAfter('deployments', 'shop', { lastDeployFailed: true })).toEqual([]);
  expect(await rendersAfter('applications', 'db', { scaledAt: 1 })).toEqual([]);
  expect(await rendersAfter('units', 'db/0', { inService: false })).toEqual(['web/0']);
});

test('a plan of a new name leaves nothing behind in the controller', async () => {
  const store = await Store.open(openSqlite(Driver, ':memory:'));
  onTestFinished(() => store.close());
  const clock = manualClock();
  const controller = await Controller.start(envOf({ store, clock, openProvider: async () => ({}) }));
  const timers = clock.timers.size;
  const request = { blueprint: await blueprintOf(revisions[0]), secrets: {}, origin: '' };
  const plans = [1, 2].map(() => controller.withDeployment('shop', (deployment) => deployment.plan(request)));
  expect(controller.opened()).toHaveLength(1);
  for (const { plan } of await Promise.all(plans)) expect(plan.changes).toHaveLength(3);
  expect([controller.opened(), clock.timers.size]).toEqual([[], timers]);
});
