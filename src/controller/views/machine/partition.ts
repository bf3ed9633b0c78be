import type { MachineRecord } from '../../../store/records.ts';
import { CONTAINERS_ON, filterIndex, MACHINES_WITH_ERRORS } from '../../../store/state/indexes.ts';
import { hostRecord } from '../records.ts';
import type { State } from '../state.ts';

const IN_SERVICE = filterIndex('machines', isInService);

function isInService({ agent, releasing }: MachineRecord): boolean {
  return agent !== undefined && !releasing;
}

/**
 * Whether most machines look lost, or some have not been tried yet. The fault is then likely on the controller's side.
 */
export function looksPartitioned(state: State): boolean {
  if (state.agents.hasUncontacted()) return true;
  const failing = state.where(MACHINES_WITH_ERRORS);
  // A lost host counts once, however many containers it holds.
  const lost = failing.filter((machine) => isInService(machine) && !hostRecord(state, machine)?.lastError);
  const theirContainers = failing.flatMap(({ id }) => state.where(CONTAINERS_ON, id)).filter(isInService);
  return lost.length * 2 > state.count(IN_SERVICE) - theirContainers.length;
}
