// One controller, on SQLite, with simulated machines and agents. It says nothing of clouds, SSH or real services.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { median, report } from './measure.mjs';
import { buildCopy, withFleet } from './scale/fleet.mjs';

const UNITS_A_MACHINE = 5;
const DATABASES = 3;
/** Time for the garbage collector to notice the quiet and finish, and then a whole round of the safety net. */
const [SETTLE, REST] = [120_000, 60_000];
const [ROUNDS, CHANGES] = [7, 60];
const BRING_UPS = Number(process.env.BILLET_BENCH_ROUNDS ?? 3);
const MACHINES = 2000;
const UNITS = MACHINES * UNITS_A_MACHINE;

/** Five services on each machine, each with a port, a secret and a file. Those of web need the database. */
function blueprint(machines) {
  const application = (port, rest) => ({
    units: machines,
    to: ['base'],
    ports: { main: port },
    env: { TOKEN: '{{ inputs.token }}' },
    resources: [{ file: 'settings', content: 'name={{ unit.name }}\nbind={{ unit.address }}\n', notify: 'service' }],
    service: { start: 'serve' },
    heal: { after: '5m' },
    ...rest,
  });
  const applications = {
    base: application(9100, { to: ['new'] }),
    db: application(5432, { units: DATABASES }),
    cache: application(6379, { units: machines - DATABASES }),
    api: application(8000),
    worker: application(8001),
    web: application(8080, { needs: { db: 'required' }, env: { DB: '{{ needs.db | map: "address" | join }}' } }),
  };
  const inputs = { token: { secret: true, generate: true } };
  return JSON.stringify({ name: 'fleet', inputs, applications, relations: [['web:db', 'db:main']] });
}

async function bringUp({ write, billet, cpu, agents }, machines) {
  write('fleet.yaml', blueprint(machines));
  const before = cpu();
  const { ms } = await billet('deploy', 'fleet.yaml', '--json');
  const units = [...agents.values()].flatMap((agent) => [...agent.units.values()]);
  assert.equal(agents.size, machines);
  assert.equal(units.filter(({ condition }) => condition.state === 'ready').length, machines * UNITS_A_MACHINE);
  return { ms, cpu: cpu() - before };
}

/** The controller's CPU time for one change and all that follows from it, in the median round. */
async function costOf({ cpu }, changes, change) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const before = cpu();
    for (let number = 0; number < changes; number++) await change(number);
    rounds.push((cpu() - before) / changes);
  }
  return median(rounds);
}

async function costsOfChange(fleet) {
  const operate = async (path, body) => {
    const { operation } = JSON.parse(await fleet.api(`/deployments/fleet/${path}`, body));
    const end = JSON.parse((await fleet.api(`/operations/${operation}/events`)).trimEnd().split('\n').at(-1));
    assert.equal(end.operation.state, 'done');
  };
  const edit = { kind: 'add-unit', application: 'worker', count: 1, to: [] };
  return {
    restart: await costOf(fleet, CHANGES, (n) => operate('services', { verb: 'restart', targets: [`web/${n}`] })),
    add: await costOf(fleet, 1, () => operate('edit', { edit })),
  };
}

await buildCopy();
const bringUps = [];
while (bringUps.length < BRING_UPS - 1) bringUps.push(await withFleet((fleet) => bringUp(fleet, MACHINES)));
const large = await withFleet(async (fleet) => {
  const empty = fleet.memory('VmRSS');
  bringUps.push(await bringUp(fleet, MACHINES));
  const speeds = bringUps.map(({ ms }) => (1000 * UNITS) / ms);
  report('simulated: bring up 10,000 units on 2,000 agents', median(speeds), 'units/s', { atLeast: 1500 });
  report('  in the slowest round', Math.min(...speeds), 'units/s');
  report("  the controller's CPU for each unit", median(bringUps.map(({ cpu }) => cpu)) / UNITS, 'ms');
  report('  its memory at the peak, for each agent', (fleet.memory('VmHWM') - empty) / MACHINES, 'kB');

  const statuses = [];
  for (let round = 0; round < 3; round++) statuses.push(await fleet.billet('status', '--json'));
  assert.equal(JSON.parse(statuses[0].stdout).state, 'ready');
  report('billet status --json', median(statuses.map(({ ms }) => ms)), 'ms', { atMost: 1000 });
  report('billet status', (await fleet.billet('status')).ms, 'ms', { atMost: 1000 });
  // Before the rest, as for the small fleet, since V8 drops the compiled code of an idle program.
  const costs = await costsOfChange(fleet);

  await sleep(SETTLE);
  const before = fleet.cpu();
  await sleep(REST);
  report('at rest: CPU', (100 * (fleet.cpu() - before)) / REST, '% of a core');
  report('at rest: memory for each agent', (fleet.memory('VmRSS') - empty) / MACHINES, 'kB', { atMost: 100 });
  return costs;
});
const small = await withFleet(async (fleet) => {
  await bringUp(fleet, MACHINES / 10);
  return costsOfChange(fleet);
});
report("restart one unit of 1,000: the controller's CPU", small.restart, 'ms');
report('  of 10,000', large.restart, 'ms');
report('  ratio', large.restart / small.restart, 'times', { atMost: 1.2 });
report('add one unit to 1,000, which makes a plan', small.add, 'ms');
report('  to 10,000', large.add, 'ms');
report('  ratio', large.add / small.add, 'times', { atMost: 1.2 });
