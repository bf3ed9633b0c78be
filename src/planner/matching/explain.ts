import { formatPlacement } from '../../model/blueprint/placement.ts';
import type { MachineSlot, Slot } from '../../model/plan/topology.ts';
import type { Unit } from '../tree.ts';
import { type Match, RECORDED } from './match.ts';

function firstUnit({ slots, containers }: MachineSlot, match: Match): Unit | undefined {
  for (const slot of slots) if (match.units.has(slot)) return match.units.get(slot);
  for (const container of containers) {
    const unit = firstUnit(container, match);
    if (unit) return unit;
  }
  return undefined;
}

/** Why this machine was chosen, if the placement alone does not say. */
function choice({ placement, machineSlot }: Slot, match: Match): string | undefined {
  const host = machineSlot.host ?? machineSlot;
  if (placement.kind === 'machine') {
    const reason = match.reasons.get(host);
    const id = match.machines.get(host)?.id;
    const evident = !reason || (reason === RECORDED && id === host.label);
    return evident ? undefined : `blueprint machine ${host.label} is machine ${id}: ${reason}`;
  }
  const companion = firstUnit(machineSlot, match) ?? firstUnit(host, match);
  if (!companion) return undefined;
  return `it belongs ${companion.machine === match.machines.get(machineSlot) ? 'with' : 'on the host of'} ${companion.name}`;
}

/** The `why` of a unit that is about to fill an empty slot. */
export function explain(slot: Slot, match: Match): string {
  const more = choice(slot, match);
  return `slot ${slot.index} (${formatPlacement(slot.placement)}) is empty${more ? `; ${more}` : ''}`;
}
