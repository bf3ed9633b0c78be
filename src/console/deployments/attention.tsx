import type { VNode } from 'preact';
import type { Deployment } from '../data/deployment-view.ts';
import { links } from '../routes.ts';
import { Section } from '../ui/page.tsx';
import { type AnyState, State, toneOf } from '../ui/state.tsx';
import { number } from '../wording.ts';

const MOST_SHOWN = 4;

interface Trouble {
  name: string;
  link: string;
  state: AnyState;
  message: string;
}

/** Machines come first, since a machine's trouble is its units' too. Those that wait come last, for the same reason. */
function troublesOf({ name: deployment, summary, machines, units }: Deployment): Trouble[] {
  const troubles: Trouble[] = [];
  for (const [id, { state, message }] of machines)
    if (toneOf(state) === 'bad' || (state === 'releasing' && message))
      troubles.push({ name: `machine ${id}`, link: links.machine(deployment, id), state, message });
  // Waiting is usual during a deploy. Afterwards it may be for a person, as when a charm is blocked.
  for (const wrong of summary.state === 'deploying' ? ['failed'] : ['failed', 'waiting'])
    for (const [id, { state, message }] of units)
      if (state === wrong) troubles.push({ name: id, link: links.unit(deployment, id), state, message });
  return troubles;
}

/** What has gone wrong, and why, without a search through the machines. */
export function Attention({ deployment }: { deployment: Deployment }): VNode | null {
  const troubles = troublesOf(deployment);
  if (troubles.length === 0) return null;
  return (
    <Section
      title="Needs attention"
      note={troubles.length > MOST_SHOWN && `The first ${MOST_SHOWN} of ${number(troubles.length)}`}
    >
      <ul class="card attention">
        {troubles.slice(0, MOST_SHOWN).map(({ name, link, state, message }) => (
          <li key={link}>
            <a class="row-link" href={link}>
              {name}
            </a>
            <State state={state} />
            <span class="muted clamped">{message}</span>
          </li>
        ))}
      </ul>
    </Section>
  );
}
