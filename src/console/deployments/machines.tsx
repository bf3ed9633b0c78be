import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import { type Deployment, unitsWithin } from '../data/deployment-view.ts';
import { Filter } from '../ui/filter.tsx';
import { describeTally, tally } from '../ui/health.tsx';
import { Empty, Section } from '../ui/page.tsx';
import { Rows } from '../ui/rows.tsx';
import { useWidth } from '../ui/viewport.ts';
import { counted, matcher } from '../wording.ts';
import { MachineCard } from './machine-card.tsx';
import { type Contents, contentsOf } from './machine-contents.ts';

const MIN_CARD_WIDTH = 250;
/** As in machines.css. */
const GAP = 12;

/** The cards that match a filter. A matching host is shown whole, and any other host with only its matching units. */
function cardsFor({ layout, machines, units }: Deployment, query: string): Contents[] {
  const matches = matcher(query);
  const machineMatches = (id: string): boolean => {
    const { state, address, host, zone } = machines.get(id) ?? {};
    return matches(`machine ${id}`, state, address, host, zone);
  };
  const unitMatches = (name: string): boolean => matches(name, units.get(name)?.state);
  const cards: Contents[] = [];
  for (const id of layout.hosts) {
    const hostMatches = !query || [id, ...(layout.containersOn.get(id) ?? [])].some(machineMatches);
    if (hostMatches) cards.push(contentsOf(layout, id, () => true));
    else if (unitsWithin(layout, id).some(unitMatches)) cards.push(contentsOf(layout, id, unitMatches));
  }
  return cards;
}

export function Machines({ deployment }: { deployment: Deployment }): VNode {
  const query = useSignal('');
  const grid = useRef<HTMLDivElement>(null);
  const across = Math.max(1, Math.floor((useWidth(grid) + GAP) / (MIN_CARD_WIDTH + GAP)));
  const { layout, machines, units } = deployment;
  const containers = machines.size - layout.hosts.length;
  const rows = useMemo(() => {
    const cards = cardsFor(deployment, query.value);
    return Array.from({ length: Math.ceil(cards.length / across) }, (_, row) =>
      cards.slice(row * across, (row + 1) * across),
    );
    // States matter only to a filter.
  }, [layout, across, query.value, query.value && machines, query.value && units]);
  return (
    <Section
      title="Machines"
      note={
        describeTally(tally(machines, layout.hosts)) +
        (containers > 0 ? `, with ${counted(containers, 'container')}` : '')
      }
      tools={<Filter label="Filter machines" query={query} />}
    >
      <div ref={grid}>
        <Rows
          rows={rows}
          keyOf={([first]) => first?.id ?? ''}
          heightOf={(row) => GAP + Math.max(...row.map(({ height }) => height))}
        >
          {(row) => (
            <div class="machine-row" style={{ gridTemplateColumns: `repeat(${across}, minmax(0, 1fr))` }}>
              {row.map((contents) => (
                <MachineCard key={contents.id} deployment={deployment} contents={contents} />
              ))}
            </div>
          )}
        </Rows>
        {rows.length === 0 && (
          <Empty icon="machine" title={query.value ? 'No machine matches' : 'No machines'}>
            <p>
              {query.value ? 'Try a unit, a state, an address or a zone.' : 'One is made for each unit that needs it.'}
            </p>
          </Empty>
        )}
      </div>
    </Section>
  );
}
