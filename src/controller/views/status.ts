import type { StatusHead } from '../../model/api/events.ts';
import type { DeploymentState, MachineStatus, Status, UnitStatus } from '../../model/api/status.ts';
import { applicationOf, isContainer } from '../../model/names.ts';
import type { MachineRecord, UnitRecord } from '../../store/records.ts';
import type { Deployment } from '../deployment.ts';
import { sleep } from '../env.ts';
import { isChanging } from '../transitions/operation.ts';
import { portsOf } from '../transitions/ports.ts';
import { applicationFor, byId, existing, identityOf, machineOf } from './records.ts';
import { FAILED, type MachineTrait, type UnitTrait } from './summaries.ts';
import { machineProgress, unitProgress } from './unit/progress.ts';

/** By unit name. */
type Metrics = Record<string, Record<string, number>>;

const REMOVING: UnitTrait = ({ removing }) => removing;

/** Set while the store refuses what is known of the machine, so that its records cannot be believed. */
function whyUnknown({ ledger, unrecorded }: Deployment, machine: string): string | undefined {
  const cause = unrecorded.get(machine);
  if (!cause || !ledger.get('machines', machine)?.agent) return undefined;
  return `the controller cannot record what agents report: ${cause}`;
}

function whyAnyUnknown(deployment: Deployment): string | undefined {
  return [...deployment.unrecorded.keys()].map((id) => whyUnknown(deployment, id)).find(Boolean);
}

/** Only for showing. Healing and rollouts must not take a fault of the store's for the loss of a machine. */
const UNKNOWN = { state: 'lost', message: 'its state is unknown: the controller cannot record its reports' } as const;

export function headOf(deployment: Deployment): StatusHead {
  const { ledger, name } = deployment;
  const { location, revision, paused, relations, counters } = existing(ledger, name);
  // An application that has been removed is shown until its last unit is gone.
  const leaving = [...deployment.standing.units.having(REMOVING)].map(({ id }) => applicationOf(id));
  const applications = [...new Set([...ledger.all('applications').map(({ id }) => id), ...leaving])].sort();
  const state = stateOf(deployment);
  return {
    deployment: name,
    state,
    message: whyAnyUnknown(deployment) ?? paused?.message,
    location: location.type,
    revision,
    applications,
    relations,
    counters,
  };
}

export function statusOf(deployment: Deployment, metrics: Metrics): Status {
  const { ledger } = deployment;
  const { applications, relations, counters, ...head } = headOf(deployment);
  const keyed = <Item extends { id: string }, Shown>(
    items: Item[],
    show: (item: Item) => Shown,
  ): Record<string, Shown> => Object.fromEntries(items.sort(byId).map((item) => [item.id, show(item)]));
  const machines = keyed(
    ledger.all('machines').filter(({ id }) => !isContainer(id)),
    (host) => ({
      ...machineStatus(deployment, host),
      containers: keyed(ledger.containersOn(host.id), (container) => machineStatus(deployment, container)),
    }),
  );
  const unitsOf = (application: string): Record<string, UnitStatus> =>
    keyed(ledger.unitsOf(application), (unit) => ({ ...unitStatus(deployment, unit), metrics: metrics[unit.id] }));
  return {
    ...head,
    machines,
    applications: Object.fromEntries(applications.map((name) => [name, { units: unitsOf(name) }])),
    relations,
    counters,
  };
}

const READY: UnitTrait = (_, { state }) => state === 'ready';
const NOT_READY: UnitTrait = (_, { state }) => state !== 'ready';
const NOT_STOPPED: UnitTrait = (_, { state }) => state !== 'stopped';
const NOT_RUNNING: MachineTrait = (_, { state }) => state !== 'running';

export function stateOf(deployment: Deployment): DeploymentState {
  const { ledger, name } = deployment;
  const { destroying, paused, lastDeployFailed } = existing(ledger, name);
  if (destroying) return 'destroying';
  if (paused) return 'paused';
  if (isChanging(ledger)) return 'deploying';
  if (whyAnyUnknown(deployment)) return 'degraded';
  const { units, machines } = deployment.standing;
  if (units.count(NOT_READY) + machines.count(NOT_RUNNING) === 0) return 'ready';
  if (units.count(NOT_STOPPED) + machines.count(NOT_RUNNING) === 0) return 'stopped';
  const hasFailure = units.count(FAILED) + machines.count(FAILED) > 0;
  return hasFailure && (lastDeployFailed || units.count(READY) === 0) ? 'failed' : 'degraded';
}

/** Metrics change too often to be stored, so they are asked for. A slow agent costs a moment, not the answer. */
export async function readMetrics(
  { ledger, connections, world }: Deployment,
  units = ledger.all('units'),
): Promise<Metrics> {
  const measured = units.filter((unit) => {
    const { definition } = applicationFor(ledger, unit);
    return definition.kind === 'native' && Object.keys(definition.workload.metrics).length > 0;
  });
  const metrics: Metrics = {};
  if (measured.length === 0) return metrics;
  const answers = [...new Set(measured.map(({ machine }) => machine))].map(async (machine) =>
    Object.assign(metrics, await connections.get(machine)?.link.call('readMetrics')),
  );
  await Promise.race([Promise.allSettled(answers), sleep(world.clock, 1000)]);
  return metrics;
}

export function machineStatus(deployment: Deployment, machine: MachineRecord): MachineStatus {
  const { instance, attempt, constraints, label, zone, host, agent } = machine;
  const { state, message } = whyUnknown(deployment, machine.id) ? UNKNOWN : machineProgress(deployment, machine);
  const place = { address: instance?.address, instance: instance?.id ?? attempt?.notes.instance };
  return { state, message, ...place, constraints, label, zone, host, agent: agent && { pid: agent.pid } };
}

export function unitStatus(deployment: Deployment, unit: UnitRecord): UnitStatus {
  const machine = machineOf(deployment.ledger, unit);
  const { definition } = applicationFor(deployment.ledger, unit);
  const { state, message } = whyUnknown(deployment, machine.id) ? UNKNOWN : unitProgress(deployment, unit);
  const ports = unit.report?.ports ?? portsOf(unit, definition);
  return {
    machine: unit.machine,
    slot: unit.slot,
    state,
    message,
    address: machine.instance?.address,
    ports: Object.fromEntries(ports.map(({ name, port }) => [name, port])),
    dir: identityOf(unit, machine)?.dir,
    pid: unit.report?.pid,
    restarts: unit.report?.restarts ?? 0,
    revision: unit.revision,
    leader: deployment.ledger.get('applications', applicationOf(unit.id))?.leader?.unit === unit.id || undefined,
    principal: unit.principal,
    version: unit.report?.version,
  };
}
