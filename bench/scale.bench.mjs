// One controller, on SQLite, with simulated machines and agents. It says nothing of clouds, SSH or real services.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { median, report } from './measure.mjs';
import { buildCopy, withFleet } from './scale/fleet.mjs';

const UNITS_A_MACHINE = 5;
const DATABASES = 3;
/** Time for the garbage collector to notice the quiet, and then a whole round of the safety net. */
const [SETTLE, REST] = [30_000, 60_000];
const [ROUNDS, CHANGES] = [7, 60];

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
async function costOf({ api, cpu }, changes, ask) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const before = cpu();
    for (let change = 0; change < changes; change++) {
      const { operation } = JSON.parse(await api(...ask(change)));
      const end = JSON.parse((await api(`/operations/${operation}/events`)).trimEnd().split('\n').at(-1));
      assert.equal(end.operation.state, 'done');
    }
    rounds.push((cpu() - before) / changes);
  }
  return median(rounds);
}

async function costsOfChange(fleet) {
  const restart = (number) => ['/deployments/fleet/services', { verb: 'restart', targets: [`web/${number}`] }];
  const edit = { kind: 'add-unit', application: 'worker', count: 1, to: [] };
  return {
    restart: await costOf(fleet, CHANGES, restart),
    add: await costOf(fleet, 1, () => ['/deployments/fleet/edit', { edit }]),
  };
}

await buildCopy();
const large = await withFleet(async (fleet) => {
  const machines = 2000;
  const units = machines * UNITS_A_MACHINE;
  const empty = fleet.memory('VmRSS');
  const { ms, cpu } = await bringUp(fleet, machines);
  report('simulated: bring up 10,000 units on 2,000 agents', (1000 * units) / ms, 'units/s', { atLeast: 1500 });
  report("  the controller's CPU for each unit", cpu / units, 'ms');
  report('  its memory at the peak, for each agent', (fleet.memory('VmHWM') - empty) / machines, 'kB');

  const statuses = [];
  for (let round = 0; round < 3; round++) statuses.push(await fleet.billet('status', '--json'));
  assert.equal(JSON.parse(statuses[0].stdout).state, 'ready');
  report('billet status --json', median(statuses.map(({ ms }) => ms)), 'ms', { atMost: 1000 });
  report('billet status', (await fleet.billet('status')).ms, 'ms', { atMost: 1000 });

  await sleep(SETTLE);
  const before = fleet.cpu();
  await sleep(REST);
  report('at rest: CPU', (100 * (fleet.cpu() - before)) / REST, '% of a core');
  report('at rest: memory for each agent', (fleet.memory('VmRSS') - empty) / machines, 'kB', { atMost: 100 });
  return costsOfChange(fleet);
});
const small = await withFleet(async (fleet) => {
  await bringUp(fleet, 200);
  return costsOfChange(fleet);
});
report("restart one unit of 1,000: the controller's CPU", small.restart, 'ms');
report('  of 10,000', large.restart, 'ms');
report('  ratio', large.restart / small.restart, 'times', { atMost: 1.2 });
report('add one unit to 1,000, which makes a plan', small.add, 'ms');
report('  to 10,000', large.add, 'ms');
