// Finds units that the file puts on one machine, and that claim the same port there.
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import { expand, type MachineSlot } from '../../model/plan/topology.ts';
import type { Declared } from '../common/placements.ts';
import type { Problems } from '../problems/problems.ts';

function portsOf({ application: { definition } }: Declared): number[] {
  if (definition.kind !== 'native') return [];
  return definition.ports.filter(({ orHigher }) => !orHigher).map(({ port }) => port);
}

function nameOf({ label, slots: [first] }: MachineSlot): string {
  return label === undefined ? `the machine of ${first?.application}/${first?.index}` : `machine ${label}`;
}

/** Reports port conflicts. The placements must have passed `checkPlacements`. */
export function checkPortClaims(declared: Declared[], machines: Blueprint['machines'], problems: Problems): void {
  const claimants = declared.filter((each) => portsOf(each).length > 0);
  if (claimants.length === 0) return;
  const applications = Object.fromEntries(declared.map(({ entry, application }) => [entry.name, application]));
  const { slots } = expand({ machines, applications });

  const EVERY_HOST = 'every host';
  const claims = new Map<string, string>();
  const reported = new Set<string>();
  const claim = (each: Declared, site: string, isHost: boolean, slot = 0): void => {
    const { name, key } = each.entry;
    for (const port of portsOf(each)) {
      const rival = claims.get(`${site} ${port}`) ?? (isHost ? claims.get(`${EVERY_HOST} ${port}`) : undefined);
      claims.set(`${site} ${port}`, name);
      if (rival === undefined || reported.has(`${rival} ${name}`)) continue;
      reported.add(`${rival} ${name}`);
      const who = rival === name ? `two units of ${name}` : `${rival} and ${name}`;
      problems.add(
        each.places[slot] ?? each.places.at(-1) ?? key,
        `${who} both claim port ${port} on ${site}; change a port, or place them apart`,
      );
    }
  };
  for (const each of claimants) if (each.application.to === 'all') claim(each, EVERY_HOST, true);
  for (const each of claimants) {
    for (const { machineSlot, index } of slots.get(each.entry.name) ?? [])
      claim(each, nameOf(machineSlot), !machineSlot.host, index);
  }
}
