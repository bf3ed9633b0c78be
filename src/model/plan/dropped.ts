// How the CLI and the console word a plan's dropped resources.
import { groupBy } from '../util/collections.ts';
import type { DroppedResource } from './plan.ts';

/** What the agents leave even of a resource that is undone. */
export const NEVER_UNDONE =
  'What billet did not write, what has changed since, and what another unit declares all stay.';

/** The resources that each application drops, and apart from those, the ones that its removed units do. */
export function droppedSections(dropped: Record<string, DroppedResource[]> = {}): [title: string, DroppedResource[]][] {
  return Object.entries(dropped).flatMap(([application, resources]) => [
    ...groupBy(resources, ({ units }) => {
      if (!units) return `Dropped from ${application}`;
      return `Dropped with ${units.length === 1 ? units[0] : `${units.length} units of ${application}`}`;
    }),
  ]);
}
