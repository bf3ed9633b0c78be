// Describes a run's processes and probes, for the API and the console.
import type { Inspection, ProbeDetail } from '../../model/api/details.ts';
import type { Probe } from '../../model/blueprint/workload.ts';
import { readyProbe } from '../detection/readiness.ts';
import { argumentsOf, parentOf } from '../processes/process-info.ts';
import type { ServiceRun } from '../run/service-run.ts';

const MAX_PROCESSES = 500;

function describe(probe: Probe): string {
  switch (probe.kind) {
    case 'port':
      return `the port ${probe.port} accepts connections`;
    case 'http':
      return `GET ${probe.path} on the port ${probe.port}`;
    case 'log':
      return `${probe.file ?? 'its output'} matches /${probe.pattern}/`;
    case 'command':
      return [probe.command].flat().join(' ');
  }
}

/** Describes a run. `hide` masks secrets, which arguments and probes may hold. */
export function inspectRun(run: ServiceRun | undefined, hide: (text: string) => string): Omit<Inspection, 'samples'> {
  if (!run) return { processes: [], probes: [] };
  const detail = (name: ProbeDetail['name'], probe: Probe | undefined): ProbeDetail[] => {
    const last = run.probeResults[name];
    const result = last && { at: last.at, passed: last.why === undefined, message: hide(last.why ?? '') };
    return probe ? [{ name, description: hide(describe(probe)), last: result }] : [];
  };
  return {
    processes: run.tools.tree
      .running()
      .slice(0, MAX_PROCESSES)
      .map((process) => ({
        pid: process.pid,
        parent: parentOf(process),
        command: hide(argumentsOf(process).join(' ') || process.name),
        main: process.pid === run.record.main?.pid,
      })),
    probes: [...detail('ready', readyProbe(run.launch)), ...detail('alive', run.launch.service.alive?.probe)],
  };
}
