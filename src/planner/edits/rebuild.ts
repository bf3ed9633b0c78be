import { match } from '../matching/match.ts';
import type { PlanBuilder } from '../plan-builder.ts';
import { allMachines, type Machine } from '../tree.ts';
import { grownTopology } from './grown-topology.ts';

/**
 * Adds a replacement for each machine and unit that the plan has removed, in the same arrangement. Copying the
 * arrangement keeps a unit that fitted its slot where the blueprint would put it, and respects a placement made by
 * hand.
 */
export function rebuild(builder: PlanBuilder): void {
  const { machines } = match(grownTopology(builder), builder.tree);
  const constraints = new Map(Array.from(machines, ([machineSlot, machine]) => [machine, machineSlot.constraints]));
  const successors = new Map<Machine, Machine>();
  const successorOf = (old: Machine): Machine => {
    let machine = builder.stays(old) ? old : successors.get(old);
    if (machine) return machine;
    const within = old.host && { host: successorOf(old.host), type: old.type };
    machine = builder.addMachine(constraints.get(old) ?? old.constraints, within);
    machine.label = old.label;
    successors.set(old, machine);
    return machine;
  };

  const before = allMachines(builder.tree);
  for (const machine of before) {
    if (machine.label !== undefined || machine.units.some(({ everywhere }) => !everywhere)) successorOf(machine);
  }
  for (const machine of before) {
    const successor = builder.stays(machine) ? machine : successors.get(machine);
    if (!successor) continue;
    for (const { application, name, number, slot } of machine.units.filter((unit) => !builder.stays(unit)))
      builder.addUnit(application, successor, slot ?? number, `it replaces ${name}`);
  }
  builder.coverAddedHosts();
}
