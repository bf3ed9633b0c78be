// A deployment's status, as the API shows it.
import type { StatusHead } from '../../model/api/events.ts';
import type { DeploymentState, MachineStatus, Status, UnitStatus } from '../../model/api/status.ts';
import { isContainer } from '../../model/names.ts';
import { CONTAINERS_ON, selector, UNITS_OF } from '../../store/state/indexes.ts';
import { byId, existingDeployment, isChanging, pauseOf } from './records.ts';
import type { MachineSummary, State, UnitSummary } from './state.ts';
import { summariesThat, unitsThat } from './summaries.ts';
import { portsOf } from './unit/ports.ts';
import { identityOf, instanceOf } from './unit/spec.ts';

/** The latest samples, by unit and then by metric. */
export type Metrics = Record<string, Record<string, number>>;

const LEADER = selector('applications', ({ leader }) => leader?.unit);
const REMOVING = unitsThat(({ record }) => record.removing);
const FAILED = summariesThat(({ progress }) => progress.state === 'failed');
const READY = summariesThat(({ progress }) => progress.state === 'ready');
const STOPPED = summariesThat(({ progress }) => progress.state === 'stopped');
const RUNNING = summariesThat(({ progress }) => progress.state === 'running');

/** For showing only. Healing and rollouts must not take a fault of the store for the loss of a machine. */
const UNKNOWN = { state: 'lost', message: 'its state is unknown: the controller cannot record its reports' } as const;

/** Whether the store refuses the machine's reports, so that its records cannot be believed. */
function isUnknown(state: State, machine: string): boolean {
  return state.agents.unrecorded.get(machine) !== undefined && state.get('machines', machine)?.agent !== undefined;
}

function whyAnyUnknown(state: State): string | undefined {
  const first = [...state.agents.unrecorded.values()].find(({ machine }) => isUnknown(state, machine));
  return first && `the controller cannot record what agents report: ${first.reason}`;
}

export function deploymentState(state: State): DeploymentState {
  const { destroying, lastDeployFailed } = existingDeployment(state);
  if (destroying) return 'destroying';
  if (pauseOf(state)) return 'paused';
  if (isChanging(state)) return 'deploying';
  if (whyAnyUnknown(state)) return 'degraded';
  const { units, machines } = state;
  const areMachinesRunning = machines.count(RUNNING) === machines.size;
  if (areMachinesRunning && units.count(READY) === units.size) return 'ready';
  if (areMachinesRunning && units.count(STOPPED) === units.size) return 'stopped';
  const hasFailure = units.count(FAILED) + machines.count(FAILED) > 0;
  return hasFailure && (lastDeployFailed || units.count(READY) === 0) ? 'failed' : 'degraded';
}

export function statusHead(state: State): StatusHead {
  const { location, revision, relations, counters } = existingDeployment(state);
  const applications = new Set(state.all('applications').map(({ id }) => id));
  // An application that has been removed is shown until its last unit is gone.
  for (const { application } of state.units.where(REMOVING)) applications.add(application);
  return {
    deployment: state.name,
    state: deploymentState(state),
    message: whyAnyUnknown(state) ?? pauseOf(state)?.message,
    location: location.type,
    revision,
    applications: [...applications].sort(),
    relations,
    counters,
  };
}

export function statusOf(state: State, metrics: Metrics): Status {
  const { applications, relations, counters, ...head } = statusHead(state);
  const showMachine = (id: string): MachineStatus | undefined => {
    const summary = state.machines.get(id);
    return summary && machineStatus(state, summary);
  };
  const showHost = (id: string): MachineStatus | undefined => {
    const host = showMachine(id);
    return host && { ...host, containers: keyed(state.where(CONTAINERS_ON, id), showMachine) };
  };
  const showUnit = (id: string): UnitStatus | undefined => {
    const summary = state.units.get(id);
    return summary && { ...unitStatus(state, summary), metrics: metrics[id] };
  };
  const hosts = state.all('machines').filter(({ id }) => !isContainer(id));
  return {
    ...head,
    machines: keyed(hosts, showHost),
    applications: Object.fromEntries(
      applications.map((name) => [name, { units: keyed(state.where(UNITS_OF, name), showUnit) }]),
    ),
    relations,
    counters,
  };
}

function keyed<Shown>(records: { id: string }[], show: (id: string) => Shown | undefined): Record<string, Shown> {
  const shown: Record<string, Shown> = {};
  for (const { id } of records.sort(byId)) {
    const status = show(id);
    if (status) shown[id] = status;
  }
  return shown;
}

export function machineStatus(view: State, { record, progress }: MachineSummary): MachineStatus {
  const { id, instance, createRequest, constraints, label, zone, host, agent } = record;
  const { state, message } = isUnknown(view, id) ? UNKNOWN : progress;
  return {
    state,
    message,
    address: instance?.address,
    instance: instance?.id ?? createRequest?.checkpoint.instance,
    constraints,
    label,
    zone,
    host,
    agent: agent && { pid: agent.pid },
  };
}

export function unitStatus(view: State, { record: unit, progress, application }: UnitSummary): UnitStatus {
  const instance = instanceOf(view, unit.machine);
  const { state, message } = isUnknown(view, unit.machine) ? UNKNOWN : progress;
  return {
    machine: unit.machine,
    slot: unit.slot,
    state,
    message,
    address: instance?.address,
    ports: Object.fromEntries(portsOf(view, view.env.drivers, unit).map(({ name, port }) => [name, port])),
    dir: instance && identityOf(unit, instance).dir,
    pid: unit.report?.pid,
    restarts: unit.report?.restarts ?? 0,
    revision: unit.revision,
    leader: view.select(LEADER, application) === unit.id || undefined,
    principal: unit.principal,
    version: unit.report?.version,
  };
}
