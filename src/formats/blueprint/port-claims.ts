// Finds units that the file puts on one machine, and that claim the same port there.
import type { Placement } from '../../model/blueprint.ts';
import type { Declared } from '../placements.ts';
import type { Problems } from '../problems.ts';
import type { Place } from '../yaml/node.ts';

/** Where a slot is: a declared machine, or what is made for the named slot alone. */
interface Site {
  name: string;
  isHost: boolean;
}

/** The entry of `to` for each slot that has one, with each bare application counted out to a slot. */
function placementsOf({ application: { to, units } }: Declared): Placement[] {
  if (to === 'all') return [];
  const last = to.at(-1);
  const repeats = last?.kind === 'new' || last?.kind === 'application';
  const counts = new Map<string, number>();
  return Array.from({ length: repeats ? units : Math.min(units, to.length) }, (_, slot) => {
    const placement = to[slot] ?? last ?? { kind: 'new' };
    if (placement.kind !== 'application') return placement;
    const count = counts.get(placement.application) ?? 0;
    counts.set(placement.application, count + 1);
    return { ...placement, kind: 'slot', slot: count };
  });
}

/** The placements must be free of cycles. */
export function checkPortClaims(declared: Declared[], problems: Problems): void {
  const portsOf = ({ application: { definition } }: Declared): number[] =>
    definition.kind === 'native' ? definition.ports.map(({ port }) => port) : [];
  const claimants = declared.filter((each) => portsOf(each).length > 0);
  if (claimants.length === 0) return;
  const slots = new Map(declared.map((each) => [each.entry.name, placementsOf(each)]));

  const siteOf = (application: string, slot: number): Site => {
    let at = { application, slot };
    let placement = slots.get(application)?.[slot];
    while (placement?.kind === 'slot' && !placement.container) {
      at = placement;
      placement = slots.get(at.application)?.[at.slot];
    }
    if (placement?.kind === 'machine' && !placement.container)
      return { name: `machine ${placement.machine}`, isHost: true };
    return { name: `the machine of ${at.application}/${at.slot}`, isHost: !placement?.container };
  };

  const EVERY_HOST = 'every host';
  const claims = new Map<string, string>();
  const reported = new Set<string>();
  const claim = (each: Declared, site: Site, place: Place): void => {
    const { name } = each.entry;
    for (const port of portsOf(each)) {
      const rival =
        claims.get(`${site.name} ${port}`) ?? (site.isHost ? claims.get(`${EVERY_HOST} ${port}`) : undefined);
      claims.set(`${site.name} ${port}`, name);
      if (rival === undefined || reported.has(`${rival} ${name}`)) continue;
      reported.add(`${rival} ${name}`);
      const who = rival === name ? `two units of ${name}` : `${rival} and ${name}`;
      problems.add(place, `${who} both claim port ${port} on ${site.name}; change a port, or place them apart`);
    }
  };
  for (const each of claimants) {
    if (each.application.to === 'all') claim(each, { name: EVERY_HOST, isHost: true }, each.entry.key);
  }
  for (const each of claimants) {
    for (let slot = 0; slot < each.application.units; slot++) {
      claim(each, siteOf(each.entry.name, slot), each.places[slot] ?? each.places.at(-1) ?? each.entry.key);
    }
  }
}
