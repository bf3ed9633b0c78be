// From a seed to a history: a storm of commands and faults, a rest, and then a deploy or a destroy that must succeed.
import type { Started } from '../../src/model/api/requests.ts';
import { same } from '../../src/model/value.ts';
import { drawShop, type Shop } from './blueprints.ts';
import { emptyStore } from './database.ts';
import { command, deployShop, destroyShop, movesIn, switchShop } from './moves.ts';
import { shortcomings, unrest, until } from './rest.ts';
import { Scheduler, Violation } from './scheduler.ts';
import { NAME, type Setting, Simulation } from './simulation.ts';
import { CALM, drawWeather } from './weather.ts';

type Print = (line: string) => void;

export function randomHistory(seed: number, print?: Print): Promise<Simulation> {
  const scheduler = new Scheduler(seed, print);
  const { random } = scheduler;
  return play(scheduler, { isShared: random.chance(0.3), replays: random.chance(0.5) }, async (simulation) => {
    await storm(simulation);
    await rest(simulation);
    // Chance alone seldom starts a controller with a deleted machine on record.
    if (simulation.invariants.all('machines').some(({ terminated }) => terminated)) {
      for (const process of simulation.processes.values()) process.crash('at rest');
      await rest(simulation);
    }
    if (random.chance(0.4)) await mend(simulation, { ...drawShop(random), version: 'last', canary: 0 });
    if (random.chance(0.5)) await destroyAll(simulation);
  });
}

/** The same short life for every `crashAt`, with no fault but that one. */
export function crashHistory(setting: Setting, print?: Print): Promise<Simulation> {
  const shop = { version: 'one', units: 1, batch: 1, canary: 0, migrates: true, protect: true, home: 0, to: 'web/0' };
  return play(new Scheduler(0, print), setting, async (simulation) => {
    for (const version of ['one', 'two']) {
      await succeed(simulation, () => deployShop(simulation, { ...shop, version }, {}));
      await until(simulation, () => shortcomings(simulation, { ...shop, version }));
    }
    await destroyAll(simulation);
  });
}

async function play(scheduler: Scheduler, setting: Setting, story: (simulation: Simulation) => Promise<void>) {
  const store = await emptyStore();
  const simulation = new Simulation(scheduler, store, setting);
  const { cloud, invariants } = simulation;
  scheduler.note(() => JSON.stringify(setting));
  // Another store's machine, and one of this store's from a time that a restore has lost.
  for (const owner of ['another', store.identity.id])
    invariants.foreign.add(cloud.add({ token: scheduler.random.hex(16), store: owner, machine: '0' }));
  const begin = async (): Promise<void> => {
    for (const name of setting.isShared ? ['a', 'b'] : ['a']) simulation.start(name);
    await rest(simulation);
    await story(simulation);
  };
  await scheduler.run(begin, () => invariants.afterStep());
  return simulation;
}

async function storm(simulation: Simulation): Promise<void> {
  const { scheduler, random, invariants } = simulation;
  const moves = movesIn(simulation);
  const weather = drawWeather(random, simulation.isShared);
  // Some storms find a deployment that is up.
  const isUp = random.chance(0.4);
  if (!isUp) simulation.weather = weather;
  const first = deployShop(simulation, { ...drawShop(random), version: 'one' }, {});
  if (isUp) await first.then(() => rest(simulation));
  simulation.weather = weather;
  for (let count = random.between(2, 9); count > 0; count--) {
    await scheduler.sleep(random.between(0, random.pick([20, 500, 2000, 6000])));
    for (const deployment of simulation.deployments()) invariants.checkCaches(deployment);
    void random.pick(moves)();
  }
  await scheduler.sleep(random.between(0, 4000));
  simulation.weather = CALM;
  scheduler.note(() => 'the faults stop');
}

async function rest(simulation: Simulation): Promise<void> {
  const { store, invariants } = simulation;
  await until(simulation, () => unrest(simulation));
  simulation.scheduler.note(() => 'at rest');
  const stored = await store.load(NAME);
  const differs = stored.find(({ table, id, after }) => !same(invariants.get(table, id), after));
  if (differs) throw new Violation(`the store has lost a change to ${differs.table} ${differs.id}`);
  for (const table of ['deployments', 'revisions', 'applications', 'machines', 'tombstones', 'units'] as const) {
    const lost = invariants.all(table).find(({ id }) => !stored.some((row) => row.table === table && row.id === id));
    if (lost) throw new Violation(`the store has lost ${table} ${lost.id}`);
  }
}

/** Gives the command again, as a person would, until it is taken. Its operation must then end well. */
async function succeed(simulation: Simulation, give: () => Promise<Started | undefined>): Promise<void> {
  let started = await give();
  for (let tries = 1; !started; tries++) {
    if (tries === 20) throw new Violation('at rest, a command is not taken');
    await simulation.scheduler.sleep(2000);
    started = await give();
  }
  await rest(simulation);
  const { kind, state, message } = simulation.invariants.get('operations', started.operation);
  if (state !== 'done') throw new Violation(`at rest, a ${kind} has ended as ${state}: ${message}`);
}

async function mend(simulation: Simulation, shop: Shop): Promise<void> {
  const { invariants: records, cloud } = simulation;
  await outlastFaults(simulation);
  if (records.get('deployments', NAME)?.paused)
    await command(simulation, 'resume', {}, (deployment) => deployment.resume());
  const ruined = cloud.running().flatMap(({ agent }) => [...agent.units.values()].filter((unit) => unit.ruined));
  for (const unit of ruined) unit.ruined = false;
  if (records.all('units').some(({ stopped }) => stopped)) await switchShop(simulation, 'start', []);
  await rest(simulation);
  await succeed(simulation, () => deployShop(simulation, shop, { prune: true, deleteData: true }));
  await until(simulation, () => shortcomings(simulation, shop));
}

/** A partition that nothing has run into yet is no bar to a rest, but would be to a command's success. */
async function outlastFaults({ cloud, processes, scheduler }: Simulation): Promise<void> {
  const ends = [...cloud.running(), ...processes.values()].map(({ cutOffUntil }) => cutOffUntil);
  await scheduler.sleep(Math.max(...ends) - scheduler.now);
}

async function destroyAll(simulation: Simulation): Promise<void> {
  const { invariants: records, cloud } = simulation;
  await outlastFaults(simulation);
  for (let tries = 0; records.get('deployments', NAME) && tries < 20; tries++) {
    const started = await destroyShop(simulation, { deleteData: true });
    await (started ? succeed(simulation, async () => started) : simulation.scheduler.sleep(2000));
  }
  await rest(simulation);
  if (records.get('deployments', NAME)) throw new Violation('at rest, a destroy is not taken');
  if (cloud.running().length !== records.foreign.size) throw new Violation('a destroy has left machines');
}
