// Controllers on one store, on a clock that the test winds, so that the times here hold on any machine.
import { setImmediate } from 'node:timers/promises';
import Driver from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { LeaseManager } from '../../src/controller/cluster/lease-manager.ts';
import { openSqlite } from '../../src/store/sqlite/sqlite.ts';
import { CommitInDoubt, Store } from '../../src/store/store.ts';
import { LeaseLost } from '../../src/store/tables/leases.ts';
import { deployed, machine, pinsLease, put } from './suite.ts';

async function cluster(...names) {
  const store = await Store.open(openSqlite(Driver, ':memory:'), { pinsLease });
  onTestFinished(() => store.close());
  const timers = new Set();
  let now = 0;
  const members = {};
  for (const name of names) {
    const member = { frozen: false, cutOff: false, grants: {}, disconnected: [] };
    const after = (ms, then) => {
      const timer = { member, due: now + ms, fire: then };
      timers.add(timer);
      return () => timers.delete(timer);
    };
    const session = () => {
      if (member.cutOff) throw new Error('no database');
      return name;
    };
    member.leases = new LeaseManager(
      { store, clock: { now: () => now, after }, log: { info() {}, error() {} } },
      { name, host: name, session, disconnect: async (other) => member.disconnected.push(other) },
      { open: (deployment, _, grant) => Object.assign(member.grants, { [deployment]: grant }), lost() {} },
    );
    member.has = () => Object.keys(member.grants).filter((deployment) => !member.grants[deployment].signal.aborted);
    member.deploy = async (deployment, type) => {
      await member.leases.take(deployment);
      await member.grants[deployment].commit(deployment, [deployed(deployment, type)]);
    };
    await member.leases.join();
    members[name] = member;
  }
  const wind = async (ms) => {
    for (const end = now + ms; now < end; ) {
      now += 250;
      for (const timer of [...timers]) {
        if (timer.due > now || timer.member.frozen || !timers.delete(timer)) continue;
        void timer.fire();
        await setImmediate();
      }
    }
  };
  return { store, wind, ...members };
}

test("a frozen controller's deployments are shared out within six seconds, and it wakes to no effect", async () => {
  const { store, wind, a, b, c } = await cluster('a', 'b', 'c');
  for (const name of ['one', 'two', 'three']) await a.deploy(name);
  await a.deploy('here', 'local');
  await b.deploy('own');
  await wind(10_000);
  a.frozen = true;
  await wind(3750);
  expect([b.has(), c.has()]).toEqual([['own'], []]);
  await wind(2250);
  expect([b.has().length, c.has().length]).toEqual([2, 2]);
  expect([...b.disconnected, ...c.disconnected]).toEqual(['a']);

  await expect(a.grants.one.commit('one', [put('machines', machine('0'))])).rejects.toThrow(LeaseLost);
  expect(await store.resources()).toEqual([]);
  a.frozen = false;
  await wind(2000);
  expect([a.has(), b.has().length, c.has().length]).toEqual([['here'], 2, 2]);
});

test('one that froze while it read a deployment does not open it once the lease has passed on', async () => {
  const { store, wind, a, b } = await cluster('a', 'b');
  await store.commit('shop', [deployed('shop')]);
  const load = store.load;
  store.load = async (name) => {
    store.load = load;
    a.frozen = true;
    await wind(6000);
    a.frozen = false;
    await wind(1000);
    return store.load(name);
  };
  await a.leases.take('shop');
  expect([a.has(), b.has()]).toEqual([[], ['shop']]);
});

test('one that is cut off lets go before another takes over', async () => {
  const { wind, a, b } = await cluster('a', 'b');
  await a.deploy('shop');
  a.cutOff = true;
  for (let step = 0; step < 24; step++) {
    await wind(250);
    expect(a.has().length + b.has().length).toBeLessThan(2);
  }
  expect([a.has(), b.has()]).toEqual([[], ['shop']]);
});

test('while the database is away nobody is evicted, and each gets its own back', async () => {
  const { wind, a, b } = await cluster('a', 'b');
  await a.deploy('shop');
  await wind(2000);
  a.cutOff = b.cutOff = true;
  await wind(60_000);
  expect(a.has()).toEqual([]);
  b.cutOff = false;
  await wind(2000);
  a.cutOff = false;
  await wind(2000);
  expect([a.has(), b.has()]).toEqual([['shop'], []]);
});

test('after a commit in doubt, the deployment is read afresh under a new epoch', async () => {
  const { store, wind, a } = await cluster('a');
  await a.deploy('shop');
  const before = a.grants.shop;
  store.commit = () => Promise.reject(new CommitInDoubt('no answer'));
  await expect(before.commit('shop', [])).rejects.toThrow('may have been recorded');
  expect(a.has()).toEqual([]);
  await wind(1000);
  expect([a.has(), a.grants.shop.epoch > before.epoch]).toEqual([['shop'], true]);
});

test('a name under which nothing was recorded is forgotten', async () => {
  const { store, wind, a } = await cluster('a');
  await a.deploy('shop');
  await a.leases.take('only-planned');
  await wind(1000);
  await a.leases.prune();
  expect([a.has(), (await store.leases.membership()).leases]).toMatchObject([['shop'], [{ deployment: 'shop' }]]);
});
