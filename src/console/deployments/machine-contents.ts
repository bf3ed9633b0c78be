// What a host's card holds. The card's height follows from that, so a card can be positioned without being drawn.
import type { Layout } from '../data/deployment-view.ts';

/** These match machines.css. */
const HEIGHTS = { frame: 70, line: 28, container: 8 };
/** The most lines on a card. The rest are on the machine's own page. */
const MAX_LINES = 9;

export interface Contents {
  id: string;
  units: string[];
  containers: { id: string; units: string[] }[];
  /** How many units and containers are left out. */
  more: number;
  height: number;
}

export function contentsOf({ unitsOn, containersOn }: Layout, id: string, shows: (unit: string) => boolean): Contents {
  let lines = 0;
  let more = 0;
  const fit = (names: string[]): string[] => {
    const taken = names.slice(0, MAX_LINES - lines);
    lines += taken.length;
    more += names.length - taken.length;
    return taken;
  };
  const on = (machine: string): string[] => fit((unitsOn.get(machine) ?? []).filter(shows));
  const units = on(id);
  const containers: Contents['containers'] = [];
  for (const container of containersOn.get(id) ?? []) {
    if (unitsOn.get(container)?.some(shows) === false) continue;
    const fits = fit([container]).length > 0;
    const inside = on(container);
    if (fits) containers.push({ id: container, units: inside });
  }
  const { frame, line, container } = HEIGHTS;
  const height = frame + line * Math.max(1, lines + Math.sign(more)) + container * containers.length;
  return { id, units, containers, more, height };
}
