// The Prometheus metrics. They are counted at each scrape, so they cost nothing between scrapes.
import { Gauge, Registry } from 'prom-client';
import type { Controller } from '../controller/controller.ts';
import { DEPLOYMENT_STATES, MACHINE_STATES, UNIT_STATES } from '../model/api/status.ts';

export function metricsOf(controller: Controller): Promise<string> {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `billet_${name}`, help, labelNames, registers: [registry] });
  /** Every state gets a series, so that an alert sees a 0 and not a gap. */
  const count = (metric: Gauge, labels: object, states: readonly string[], items: { state: string }[]): void => {
    for (const state of states) metric.set({ ...labels, state }, items.filter((item) => item.state === state).length);
  };
  const deployments = gauge('deployment_state', '1 for the state that a deployment is in', 'deployment', 'state');
  const machines = gauge('machines', 'Machines and containers', 'deployment', 'state');
  const units = gauge('units', 'Units', 'deployment', 'application', 'state');
  const restarts = gauge('restarts', "Deaths of the present units' services", 'deployment', 'application');
  const operations = gauge('operations_running', 'Operations under way', 'deployment');
  const tombstones = gauge('tombstones', 'Machines that may exist and are still to be released', 'deployment');

  for (const one of controller.opened()) tombstones.set({ deployment: one.name }, one.counts().tombstones);
  for (const one of controller.deployments()) {
    const status = one.status();
    const { deployment } = status;
    const hosts = Object.values(status.machines);
    const containers = hosts.flatMap((host) => Object.values(host.containers ?? {}));
    count(deployments, { deployment }, DEPLOYMENT_STATES, [status]);
    count(machines, { deployment }, MACHINE_STATES, [...hosts, ...containers]);
    operations.set({ deployment }, one.counts().operations);
    for (const [application, { units: byName }] of Object.entries(status.applications)) {
      count(units, { deployment, application }, UNIT_STATES, Object.values(byName));
      for (const unit of Object.values(byName)) restarts.inc({ deployment, application }, unit.restarts);
    }
  }
  const { user, system } = process.cpuUsage();
  gauge('controller_cpu_seconds', 'CPU time of this controller since it started').set((user + system) / 1e6);
  gauge('controller_memory_bytes', 'Resident memory of this controller').set(process.memoryUsage.rss());
  return registry.metrics();
}
