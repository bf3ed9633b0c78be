// What a host's card holds. Its height follows from that, so a card need not be drawn to be placed.
import type { Layout } from '../data/deployment-view.ts';

/** These match machines.css. */
const HEIGHTS = { frame: 70, line: 28, container: 8 };
/** The rest are on the machine's own page. */
const MOST_LINES = 9;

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
    const taken = names.slice(0, MOST_LINES - lines);
    lines += taken.length;
    more += names.length - taken.length;
    return taken;
  };
  const on = (machine: string): string[] => fit((unitsOn.get(machine) ?? []).filter(shows));
  const units = on(id);
  const containers = (containersOn.get(id) ?? []).flatMap((container) => {
    if (unitsOn.get(container)?.some(shows) === false) return [];
    const fits = fit([container]).length > 0;
    const inside = on(container);
    return fits ? [{ id: container, units: inside }] : [];
  });
  const { frame, line, container } = HEIGHTS;
  const height = frame + line * Math.max(1, lines + Math.sign(more)) + container * containers.length;
  return { id, units, containers, more, height };
}
