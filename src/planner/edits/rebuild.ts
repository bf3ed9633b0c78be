import { match } from '../matching/match.ts';
import type { Draft } from '../plan-builder.ts';
import { allMachines, type Machine } from '../tree.ts';
import { grownShape } from './grown-topology.ts';

/**
 * Makes again, in the same arrangement, what the draft has removed. Copying it puts a unit that fitted its slot where
 * the blueprint would, and one that was placed by hand somewhere like where it was.
 */
export function rebuild(draft: Draft): void {
  const { machines } = match(grownShape(draft), draft.live);
  const constraints = new Map(Array.from(machines, ([place, machine]) => [machine, place.constraints]));
  const successors = new Map<Machine, Machine>();
  const successorOf = (old: Machine): Machine => {
    let machine = draft.stays(old) ? old : successors.get(old);
    if (machine) return machine;
    const within = old.host && { host: successorOf(old.host), type: old.type };
    machine = draft.addMachine(constraints.get(old) ?? old.constraints, within);
    machine.label = old.label;
    successors.set(old, machine);
    return machine;
  };

  const before = allMachines(draft.live);
  for (const machine of before) {
    if (machine.label !== undefined || machine.units.some(({ everywhere }) => !everywhere)) successorOf(machine);
  }
  for (const machine of before) {
    const successor = draft.stays(machine) ? machine : successors.get(machine);
    if (!successor) continue;
    for (const { application, name, number, slot } of machine.units.filter((unit) => !draft.stays(unit)))
      draft.addUnit(application, successor, slot ?? number, `it replaces ${name}`);
  }
  draft.coverAddedHosts();
}
