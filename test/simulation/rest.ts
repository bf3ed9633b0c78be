// What must hold once the faults have stopped and the controllers have had their time.

import { desiredOf } from '../../src/controller/views/unit/assignment.ts';
import { isBehind } from '../../src/controller/views/unit/progress.ts';
import { applicationOf } from '../../src/model/names.ts';
import { same } from '../../src/model/value.ts';
import { UNITS_ON } from '../../src/store/state/indexes.ts';
import type { Shop } from './blueprints.ts';
import { Violation } from './scheduler.ts';
import { NAME, type Simulation } from './simulation.ts';

const LOOK_EVERY = 250;
const PATIENCE = 300_000;

/** Waits until `complaints` has none, and fails with the first if that takes too long. */
export async function until(simulation: Simulation, complaints: () => Iterable<string>): Promise<void> {
  const { scheduler, invariants } = simulation;
  for (const deadline = scheduler.now + PATIENCE; ; await scheduler.sleep(LOOK_EVERY)) {
    const [complaint] = complaints();
    if (!complaint) break;
    if (scheduler.now > deadline) throw new Violation(`at rest, ${complaint}`);
  }
  for (const deployment of simulation.deployments()) invariants.checkCaches(deployment);
}

/** Observed equals wanted, and every operation has ended. What has failed may stay so until a person acts. */
export function* unrest(simulation: Simulation): Generator<string> {
  const { invariants: records, cloud, processes } = simulation;
  if (cloud.pending > 0) yield 'a request is on its way';
  if (simulation.commands.size > 0) yield 'a command has not been answered';
  if (simulation.listening().length < processes.size) yield 'a controller is down';
  const record = records.get('deployments', NAME);
  for (const id of records.acknowledged) if (!records.get('operations', id)) yield `the operation ${id} is lost`;
  if (record?.rollout?.operation && !record.paused) yield 'a rollout has not ended';
  for (const { id, kind, state } of records.all('operations'))
    if (state === 'running' && !record?.paused) yield `the ${kind} ${id} has not ended`;
  if (record?.destroying) yield 'the deployment has not gone';

  const machines = records.all('machines');
  for (const server of cloud.running()) {
    const isUsed = machines.some(({ instance }) => instance?.id === server.id);
    if (!isUsed && !records.foreign.has(server)) yield `${server.id} runs, and no machine uses it`;
  }
  for (const fleet of cloud.fleets)
    if (!machines.some(({ createRequest }) => createRequest?.sharedToken === fleet))
      yield `the fleet ${fleet} has left things behind`;
  if (!record) return;

  const [deployment, rival] = simulation.deployments();
  if (!deployment || rival) return yield 'not exactly one controller is in charge';
  const { state } = deployment.context;
  if (state.agents.hasUncontacted()) yield 'rollouts and healing still wait to hear from a machine';
  for (const { id, releasing, instance, lastError, terminated } of machines) {
    const host = records.get('machines', id.split('/')[0]);
    if (releasing) yield `machine ${id} has not been released`;
    if (terminated || host?.terminated || lastError?.refused || host?.lastError?.refused) continue;
    if (!instance || lastError || !state.agents.isConnected(id)) yield `machine ${id} is not up`;
    const { agent, ended } = cloud.find(instance.id);
    if (ended) yield `the end of machine ${id} has not been noticed`;
    const units = state.where(UNITS_ON, id);
    for (const { orders } of agent.units.values())
      if (!units.some(({ uid }) => uid === orders.id)) yield `${orders.name} runs, and is not on record`;
    for (const unit of units) {
      const { assignment } = desiredOf(state, unit.id);
      const running = agent.units.get(unit.uid);
      if (unit.removing) yield `${unit.id} has not been removed`;
      if (assignment && running?.orders.digest !== assignment.digest) yield `${unit.id} lacks its orders`;
      if (running?.condition.busy || running?.condition.state !== unit.report?.state)
        yield `the state of ${unit.id} is not on record`;
    }
  }
}

/** The agents run what the blueprint says, judged without the controller's help. */
export function* shortcomings(simulation: Simulation, shop: Shop): Generator<string> {
  const { cloud, invariants: records } = simulation;
  const running = cloud.running().flatMap(({ agent }) => [...agent.units.values()]);
  const unitsOf = (application: string) => running.filter(({ orders }) => applicationOf(orders.name) === application);
  const counts = ['db', 'web', 'lb'].map((application) => unitsOf(application).length);
  if (!same(counts, [1, shop.units, 1])) yield `db, web and lb have ${counts} units`;
  for (const { orders, condition } of running) if (condition.state !== 'ready') yield `${orders.name} is not ready`;
  for (const { orders } of unitsOf('web'))
    if (orders.spec.workload.env.VERSION !== shop.version) yield `${orders.name} runs another version`;
  const inService = unitsOf('lb')[0].orders.spec.workload.resources[0].parameters.content.trim().split(' ');
  const web = unitsOf('web').map(({ orders }) => orders.name);
  if (!same(inService.sort(), web.sort())) yield `lb lists ${inService}, and web has ${web}`;

  const [deployment] = simulation.deployments();
  if (deployment.state() !== 'ready') yield `the deployment is ${deployment.state()}`;
  for (const unit of records.all('units'))
    if (unit.batchStep || isBehind(deployment.context.state, unit)) yield `${unit.id} is still rolling`;
}
