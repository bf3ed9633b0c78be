// One deployment's status, in a form that events change cheaply.

import type { StatusHead, StreamEvent } from '../../model/api/events.ts';
import type { MachineStatus, Status, UnitStatus } from '../../model/api/status.ts';
import { applicationOf, compareIds, hostOf, isContainer } from '../../model/names.ts';
import { groupBy } from '../../model/util/collections.ts';

/**
 * Which units and containers are on which machines, sorted by id. It is rebuilt only when one is added, moved or
 * removed.
 */
export interface Layout {
  hosts: string[];
  units: string[];
  containersOn: Map<string, string[]>;
  unitsOn: Map<string, string[]>;
  unitsOf: Map<string, string[]>;
}

export interface DeploymentView {
  /** Null while there is no such deployment. */
  summary: StatusHead | null;
  machines: ReadonlyMap<string, MachineStatus>;
  units: ReadonlyMap<string, UnitStatus>;
  layout: Layout;
}

/** The view of a deployment that exists. */
export type Deployment = DeploymentView & { name: string; summary: StatusHead };

function layOut(machines: DeploymentView['machines'], units: DeploymentView['units']): Layout {
  const ids = [...machines.keys()].sort(compareIds);
  const names = [...units.keys()].sort(compareIds);
  return {
    hosts: ids.filter((id) => !isContainer(id)),
    units: names,
    containersOn: groupBy(ids.filter(isContainer), hostOf),
    unitsOn: groupBy(names, (name) => units.get(name)?.machine ?? ''),
    unitsOf: groupBy(names, applicationOf),
  };
}

export function deploymentViewOf(status: Status | null): DeploymentView {
  const hosts = Object.entries(status?.machines ?? {});
  const machines = new Map([...hosts, ...hosts.flatMap(([, { containers }]) => Object.entries(containers ?? {}))]);
  const units = new Map(Object.values(status?.applications ?? {}).flatMap(({ units }) => Object.entries(units)));
  const summary = status && { ...status, applications: Object.keys(status.applications) };
  return { summary, machines, units, layout: layOut(machines, units) };
}

export function applyEvents(name: string, view: DeploymentView, events: StreamEvent[]): DeploymentView {
  const own = events.filter(
    (event) =>
      event.kind !== 'task' && event.kind !== 'operation' && 'deployment' in event && event.deployment === name,
  );
  if (own.length === 0) return view;
  let { summary } = view;
  const machines = new Map(view.machines);
  const units = new Map(view.units);
  let moved = false;
  const put = <T>(all: Map<string, T>, id: string, status: T | null): void => {
    moved ||= all.has(id) !== (status !== null);
    if (status) all.set(id, status);
    else all.delete(id);
  };
  for (const event of own) {
    if (event.kind === 'machine') put(machines, event.machine, event.status);
    else if (event.kind === 'unit') {
      moved ||= units.get(event.unit)?.machine !== event.status?.machine;
      put(units, event.unit, event.status);
    } else if (event.kind === 'deployment') {
      summary = event.status;
      if (summary) continue;
      machines.clear();
      units.clear();
      moved = true;
    }
  }
  return { summary, machines, units, layout: moved ? layOut(machines, units) : view.layout };
}

/** The units on a machine and in its containers. */
export function unitsWithin({ containersOn, unitsOn }: Layout, machine: string): string[] {
  return [machine, ...(containersOn.get(machine) ?? [])].flatMap((id) => unitsOn.get(id) ?? []);
}
