// --map-machines
import { BilletError } from '../../model/errors.ts';
import type { MachineSlot, Topology } from '../../model/plan/topology.ts';
import type { Live, Machine } from '../tree.ts';
import { choices } from '../wording.ts';
import type { Pairing } from './pairing.ts';

export function readPins(text: string, shape: Topology, live: Live): Map<MachineSlot, Machine> {
  const declared = new Map(shape.hosts.flatMap((place) => (place.label === undefined ? [] : [[place.label, place]])));
  const entries = text.split(',').map((entry) => entry.trim());
  const pins = new Map<MachineSlot, Machine>();
  const owners = new Map<Machine, string>();

  for (const entry of entries) {
    if (entry === '' || entry === 'existing') continue;
    const refusal = (why: string): BilletError =>
      new BilletError('invalid', `cannot use --map-machines ${entry}: ${why}`);
    const [, label, id] = /^([^=\s]+)\s*=\s*([^=\s]+)$/.exec(entry) ?? [];
    if (!label || !id) throw refusal('write "existing", or BLUEPRINT-MACHINE=LIVE-MACHINE as in 2=12');
    const place = declared.get(label);
    if (!place) throw refusal(`${label} is not a blueprint machine; ${choices('the blueprint', [...declared.keys()])}`);
    const machine = live.machines.get(id);
    if (!machine) {
      const hosts = live.hosts.map((host) => host.id);
      throw refusal(`there is no machine ${id}; ${choices('the deployment', hosts)}`);
    }
    if (machine.host) throw refusal(`${id} is a container; name its host, ${machine.host.id}`);
    const earlier = pins.get(place) ?? machine;
    if (earlier !== machine) throw refusal(`${label} is already mapped to ${earlier.id}; keep one of the two`);
    const owner = owners.get(machine) ?? label;
    if (owner !== label) throw refusal(`machine ${id} already stands for ${owner}, and can stand for only one`);
    pins.set(place, machine);
    owners.set(machine, label);
  }

  if (entries.includes('existing')) {
    for (const [label, place] of declared) {
      const machine = live.machines.get(label);
      if (machine && !pins.has(place) && !owners.has(machine)) pins.set(place, machine);
    }
  }
  return pins;
}

/** A warning for each pin that costs units their places, given the pairs with the pins and those without. */
export function contradictions(
  pins: Map<MachineSlot, Machine>,
  pinned: Map<MachineSlot, Machine>,
  free: Map<MachineSlot, Machine>,
  pairing: Pairing,
): string[] {
  const kept = (place?: MachineSlot, machine?: Machine): number =>
    place && machine ? pairing.kept(machine, place).units : 0;
  const total = (pairs: Map<MachineSlot, Machine>): number => [...pairs].reduce((sum, pair) => sum + kept(...pair), 0);
  if (total(free) <= total(pinned)) return [];
  const placeOf = new Map([...free].map(([place, machine]) => [machine, place]));
  const rivals = [...pins].flatMap(([place, machine]) => {
    const [better, other] = [free.get(place), placeOf.get(machine)];
    if (better === machine) return [];
    const most = Math.max(kept(place, better), kept(other, machine));
    const otherName = other?.label === undefined ? 'another place' : `blueprint machine ${other.label}`;
    const finding =
      better && kept(place, better) === most
        ? `the units of blueprint machine ${place.label} are on machine ${better.id}`
        : `machine ${machine.id} holds the units of ${otherName}`;
    const warning = `--map-machines pins ${place.label}=${machine.id}, but ${finding}; without the pin, fewer units would be added`;
    return most > 0 ? [{ warning, gain: most - kept(place, machine) }] : [];
  });
  const plain = rivals.filter(({ gain }) => gain > 0);
  return (plain.length > 0 ? plain : rivals).map(({ warning }) => warning);
}
