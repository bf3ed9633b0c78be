// Destroy, cancel and kill -9 at each step of provisioning and releasing, for any cloud. Many deployments share one
// controller and go through a test in step, each with its own proxy and its own fault.
import { once } from 'node:events';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { billet } from '../../support/billet.ts';
import { kill, newHome } from '../../support/home.ts';

const PATIENCE = { timeout: 200_000, interval: 100 };
const SLOWLY = { ...PATIENCE, interval: 1000 };

/** A GET from the controller's API. Polling with commands would cost more than all that is being tested. */
export async function peek(home, path) {
  const request = get({ socketPath: join(home.path, 'controller/socket'), path: `/v1${path}`, agent: false });
  const [response] = await once(request, 'response');
  return JSON.parse(Buffer.concat(await response.toArray()).toString());
}

/** Gives what runs commands on one deployment, with its own credentials. */
export function operator(home, name, { location, env }, applications = { idle: {} }) {
  home.write({ [`${name}.yaml`]: JSON.stringify({ name, location, applications }) });
  const run = (...args) => billet(args, { cwd: home.directory, env: { BILLET_HOME: home.path, ...env } });
  const ok = async (...args) => {
    const result = await run(...args);
    expect(result.code, `billet ${args.join(' ')}\n${result.stderr}`).toBe(0);
    return result;
  };
  const json = async (...args) => JSON.parse((await ok(...args, '--json')).stdout);
  return { name, file: join(home.directory, `${name}.yaml`), run, ok, json, status: () => json('status', name) };
}

/**
 * `cloud` has:
 * - `provisioning` and `releasing`, each `{ changes, reads }`: names of steps, as `trap` takes them. A step that
 *   changes something meets each fault with each interruption. One that only reads meets one interruption.
 * - `picks({ step, fault, title })`, if only some of these cases are to run.
 * - `connect(name)`, which gives `{ proxy, location, env, isWaiting() }` for a deployment. Its machine must never get
 *   an address. `isWaiting` says whether billet has been told that it is still starting.
 * - `machines(name)`: the ids of that deployment's machines that run or may yet, straight from the backend.
 * - `things()`: a sorted list of all that the backend holds, of every kind.
 */
export function faultMatrix(cloud) {
  const casesOf = ({ changes, reads }, title, turn, turns) =>
    [
      ...changes.flatMap((step) => ['lost', 'late'].map((fault) => ({ step, fault }))),
      ...reads.filter((_, index) => index % turns === turn).map((step) => ({ step, fault: 'late' })),
    ].filter((one) => cloud.picks?.({ ...one, title }) ?? true);
  const early = {
    destroy,
    cancel,
    'kill -9, and the deploy goes on': crashAndResume,
    'kill -9 and destroy': crashAndDestroy,
  };
  for (const [turn, [title, interrupt]] of Object.entries(early).entries()) {
    test(`while provisioning: ${title}`, () =>
      play(cloud, `p${turn}`, casesOf(cloud.provisioning, title, turn, 4), async (stage) => {
        await stage.each((one) => {
          one.trap = one.proxy.trap(one.step, one.fault);
          return deploy(one);
        });
        await stage.sprung();
        await interrupt(stage);
      }));
  }

  const late = { 'a cancel began it, and a destroy joins in': joinCancel, 'kill -9': crashWhileDestroying };
  for (const [turn, [title, interrupt]] of Object.entries(late).entries()) {
    test(`while releasing: ${title}`, () =>
      play(cloud, `r${turn}`, casesOf(cloud.releasing, title, turn, 2), async (stage) => {
        await stage.each(deploy);
        await stage.until((one) => one.isWaiting());
        // The wait for the machine to start may still send a request of the same kind.
        for (const one of stage.scenarios) one.trap = one.proxy.trap(one.step, one.fault, { sticks: true });
        await interrupt(stage);
      }));
  }
}

async function play(cloud, prefix, cases, act) {
  expect(cases).not.toEqual([]);
  const before = await cloud.things();
  const home = newHome();
  const scenarios = await Promise.all(
    cases.map(async ({ step, fault }, index) => {
      const name = `${prefix}-${index}-${fault}-${step.replace(/\W+/g, '-')}`.slice(0, 40).toLowerCase();
      const connection = await cloud.connect(name);
      return { step, fault, ...connection, ...operator(home, name, connection), machines: () => cloud.machines(name) };
    }),
  );
  const stage = {
    home,
    scenarios,
    each: (step) => Promise.all(scenarios.map(step)),
    until: (holds) =>
      expect.poll(() => scenarios.filter((one) => !holds(one)).map(({ name }) => name), PATIENCE).toEqual([]),
    /** Every deployment is stuck at its step, and is still shown. */
    async sprung() {
      await stage.until(({ trap }) => trap.isSprung);
      expect((await home.json('list')).map(({ name }) => name).sort()).toEqual(
        scenarios.map(({ name }) => name).sort(),
      );
    },
    crash: async () => kill(await home.controllerPid()),
    swept: () => expect.poll(() => cloud.things(), SLOWLY).toEqual(before),
  };
  await act(stage);

  expect(await home.json('list')).toEqual([]);
  expect(await cloud.things()).toEqual(before);
  // What was held arrives only now, when its deployment is gone.
  await stage.each(({ trap }) => trap.deliver());
  await stage.swept();
}

async function deploy(one) {
  one.operation = (await one.json('deploy', one.file, '--detach')).operation;
}

/** At the moment when it reports success, no machine is left. */
async function destroyed(one) {
  await one.ok('destroy', one.name, '--yes');
  expect(await one.machines(), one.name).toEqual([]);
}

/** The machine that billet has not been told about is on record. */
async function expectShown(one, states) {
  if ((await one.machines()).length > 0) expect(states, one.name).toContain((await one.status()).machines['0']?.state);
}

function destroy({ each }) {
  return each(async (one) => {
    await expectShown(one, ['provisioning']);
    await destroyed(one);
  });
}

/** The cancel alone gives the machine back. The destroy only removes the name. */
function cancel({ home, each }) {
  return each(async (one) => {
    await one.ok('cancel', one.operation);
    await expect.poll(async () => (await peek(home, `/deployments/${one.name}`)).machines, SLOWLY).toEqual({});
    expect(await one.machines(), one.name).toEqual([]);
    await one.ok('destroy', one.name, '--yes');
  });
}

async function crashAndResume({ each, crash, until, swept }) {
  await crash();
  await each(async (one) => expect(Object.keys((await one.status()).machines), one.name).toEqual(['0']));
  await until((one) => one.isWaiting());
  await each(async (one) => {
    await one.trap.deliver();
    expect(await one.machines(), one.name).toHaveLength(1);
    await destroyed(one);
  });
  // A late request may have made something for a token that was discarded, which only a sweep finds.
  await swept();
}

async function crashAndDestroy({ each, crash }) {
  await crash();
  await each(destroyed);
}

async function joinCancel({ each, sprung }) {
  await each((one) => one.ok('cancel', one.operation));
  await sprung();
  await each(async (one) => {
    await expectShown(one, ['releasing']);
    one.trap.cut();
    await destroyed(one);
  });
}

async function crashWhileDestroying({ home, each, sprung, crash }) {
  await each((one) => one.ok('destroy', one.name, '--yes', '--detach'));
  await sprung();
  await crash();
  // Any command forwards the credentials again, and the destroy goes on.
  await each((one) => {
    one.trap.cut();
    return one.run('status', one.name);
  });
  await expect.poll(() => peek(home, '/deployments'), SLOWLY).toEqual([]);
}
