import type { MachineStatus, Status, UnitStatus } from '../../model/api/status.ts';
import { type Colours, oneLine, paintState, table } from '../output.ts';

export function renderStatus(status: Status, colours: Colours): string {
  const { deployment, state, message, location, applications, machines, relations } = status;
  const units = Object.entries(applications).flatMap(([application, { units }]) => {
    const rows = Object.entries(units).map(([name, unit]) => unitRow(name, unit, colours));
    return rows.length > 0 ? rows : [[application, colours.dim('no units')]];
  });
  const machineRows = (group: Record<string, MachineStatus> = {}): string[][] =>
    Object.entries(group).flatMap(([id, machine]) => [
      [
        id,
        paintState(colours, machine.state),
        machine.address ?? '',
        machine.zone ?? '',
        machine.constraints,
        oneLine(machine.message),
      ],
      ...machineRows(machine.containers),
    ]);
  const sections: [string[], string[][]][] = [
    [['Unit', 'State', 'Machine', 'Address', 'Revision', 'Pid', 'Restarts', 'Metrics', 'Message'], units],
    [['Machine', 'State', 'Address', 'Zone', 'Constraints', 'Message'], machineRows(machines)],
    [['Relation', 'With'], relations],
  ];
  const tables = sections
    .filter(([, rows]) => rows.length > 0)
    .map(([headings, rows]) => table(colours, headings, rows));
  return [
    `${colours.bold(deployment)} on ${location}: ${paintState(colours, state)}`,
    ...(message ? [oneLine(message)] : []),
    ...tables,
  ].join('\n\n');
}

function unitRow(name: string, unit: UnitStatus, colours: Colours): string[] {
  const { state, machine, address = '', ports, revision, pid = '', restarts, metrics = {}, message } = unit;
  const numbers = Object.values(ports).join(',');
  const measured = Object.entries(metrics).map(([metric, value]) => `${metric}=${value}`);
  const endpoint = address && numbers ? `${address}:${numbers}` : address;
  return [
    unit.leader ? `${name}*` : name,
    paintState(colours, state),
    machine,
    endpoint,
    String(revision),
    String(pid),
    String(restarts || ''),
    measured.join(' '),
    oneLine(message),
  ];
}
