import type { VNode } from 'preact';
import type { Deployment } from '../data/deployment-view.ts';
import { links } from '../routes.ts';
import { Section } from '../ui/page.tsx';
import { type AnyState, State, toneOf } from '../ui/state.tsx';
import { number } from '../wording.ts';

const MAX_SHOWN = 4;

interface Issue {
  name: string;
  link: string;
  state: AnyState;
  message: string;
}

/** Lists machines first, since a machine's failure causes its units'. Waiting units come last, for the same reason. */
function issuesOf({ name: deployment, summary, machines, units }: Deployment): Issue[] {
  const issues: Issue[] = [];
  for (const [id, { state, message }] of machines)
    if (toneOf(state) === 'bad' || (state === 'releasing' && message))
      issues.push({ name: `machine ${id}`, link: links.machine(deployment, id), state, message });
  // Waiting is usual during a deploy. Afterwards a waiting unit may need a person, as when a charm is blocked.
  const wrongStates = summary.state === 'deploying' ? ['failed'] : ['failed', 'waiting'];
  for (const wrong of wrongStates)
    for (const [id, { state, message }] of units)
      if (state === wrong) issues.push({ name: id, link: links.unit(deployment, id), state, message });
  return issues;
}

/** Lists the machines and units that need attention, with their reasons. */
export function Attention({ deployment }: { deployment: Deployment }): VNode | null {
  const issues = issuesOf(deployment);
  if (issues.length === 0) return null;
  return (
    <Section
      title="Needs attention"
      note={issues.length > MAX_SHOWN && `The first ${MAX_SHOWN} of ${number(issues.length)}`}
    >
      <ul class="card attention">
        {issues.slice(0, MAX_SHOWN).map(({ name, link, state, message }) => (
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
