// The part of a plan that says which dropped resources are undone, and which stay.
import { droppedSections, NEVER_UNDONE } from '../../model/plan/dropped.ts';
import type { DroppedResource } from '../../model/plan/plan.ts';
import { type Colours, oneLine } from '../output.ts';

const MAX_LINES = 60;
const MAX_COLUMN_WIDTH = 44;

export function renderDropped(dropped: Record<string, DroppedResource[]> | undefined, colours: Colours): string {
  const sections = droppedSections(dropped).map(([title, resources]) => {
    const shown = resources.slice(0, MAX_LINES);
    const width = Math.min(MAX_COLUMN_WIDTH, Math.max(...shown.map(({ resource }) => resource.length)));
    const lines = shown.map(({ resource, outcome, note }) => {
      const name = oneLine(resource).padEnd(width);
      return `${outcome === 'undone' ? colours.red(`- ${name}`) : colours.yellow(`? ${name}`)}  ${colours.dim(note)}`;
    });
    if (resources.length > shown.length)
      lines.push(colours.dim(`  … and ${resources.length - shown.length} more; --json has them all`));
    if (resources.some(({ outcome }) => outcome === 'undone')) lines.push(colours.dim(NEVER_UNDONE));
    return `${[colours.bold(title), ...lines].join('\n')}\n\n`;
  });
  return sections.join('');
}
