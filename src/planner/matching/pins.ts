// Reads --map-machines, which pins blueprint machines to existing machines, and warns of pins that look mistaken.
import { BilletError } from '../../model/errors.ts';
import type { MachineSlot, Topology } from '../../model/plan/topology.ts';
import type { Machine, Tree } from '../tree.ts';
import { choices } from '../wording.ts';
import type { Pairing } from './pairing.ts';

export function readPins(text: string, topology: Topology, tree: Tree): Map<MachineSlot, Machine> {
  const declared = new Map<string, MachineSlot>();
  for (const machineSlot of topology.hosts)
    if (machineSlot.label !== undefined) declared.set(machineSlot.label, machineSlot);
  const entries = text.split(',').map((entry) => entry.trim());
  const pins = new Map<MachineSlot, Machine>();
  const owners = new Map<Machine, string>();

  for (const entry of entries) {
    if (entry === '' || entry === 'existing') continue;
    const refusal = (why: string): BilletError =>
      new BilletError('invalid', `cannot use --map-machines ${entry}: ${why}`);
    const [, label, id] = /^([^=\s]+)\s*=\s*([^=\s]+)$/.exec(entry) ?? [];
    if (!label || !id) throw refusal('write "existing", or BLUEPRINT-MACHINE=LIVE-MACHINE as in 2=12');
    const machineSlot = declared.get(label);
    if (!machineSlot)
      throw refusal(`${label} is not a blueprint machine; ${choices('the blueprint', [...declared.keys()])}`);
    const machine = tree.machines.get(id);
    if (!machine) {
      const hosts = tree.hosts.map((host) => host.id);
      throw refusal(`there is no machine ${id}; ${choices('the deployment', hosts)}`);
    }
    if (machine.host) throw refusal(`${id} is a container; name its host, ${machine.host.id}`);
    const earlier = pins.get(machineSlot) ?? machine;
    if (earlier !== machine) throw refusal(`${label} is already mapped to ${earlier.id}; keep one of the two`);
    const owner = owners.get(machine) ?? label;
    if (owner !== label) throw refusal(`machine ${id} already stands for ${owner}, and can stand for only one`);
    pins.set(machineSlot, machine);
    owners.set(machine, label);
  }

  if (entries.includes('existing')) {
    for (const [label, machineSlot] of declared) {
      const machine = tree.machines.get(label);
      if (machine && !pins.has(machineSlot) && !owners.has(machine)) pins.set(machineSlot, machine);
    }
  }
  return pins;
}

/** Returns a warning for each pin that leaves units without their slots, given the pairs with and without the pins. */
export function pinWarningsFor(
  pins: Map<MachineSlot, Machine>,
  pinned: Map<MachineSlot, Machine>,
  free: Map<MachineSlot, Machine>,
  pairing: Pairing,
): string[] {
  const kept = (machineSlot?: MachineSlot, machine?: Machine): number =>
    machineSlot && machine ? pairing.kept(machine, machineSlot).units : 0;
  const total = (pairs: Map<MachineSlot, Machine>): number => [...pairs].reduce((sum, pair) => sum + kept(...pair), 0);
  if (total(free) <= total(pinned)) return [];
  const machineSlotOf = new Map([...free].map(([machineSlot, machine]) => [machine, machineSlot]));
  const rivals: { warning: string; gain: number }[] = [];
  for (const [machineSlot, machine] of pins) {
    const [better, other] = [free.get(machineSlot), machineSlotOf.get(machine)];
    if (better === machine) continue;
    const most = Math.max(kept(machineSlot, better), kept(other, machine));
    const otherName = other?.label === undefined ? 'another place' : `blueprint machine ${other.label}`;
    const finding =
      better && kept(machineSlot, better) === most
        ? `the units of blueprint machine ${machineSlot.label} are on machine ${better.id}`
        : `machine ${machine.id} holds the units of ${otherName}`;
    const warning = `--map-machines pins ${machineSlot.label}=${machine.id}, but ${finding}; without the pin, fewer units would be added`;
    if (most > 0) rivals.push({ warning, gain: most - kept(machineSlot, machine) });
  }
  const plain = rivals.filter(({ gain }) => gain > 0);
  return (plain.length > 0 ? plain : rivals).map(({ warning }) => warning);
}
