import type { VNode } from 'preact';
import type { ProcessDetail } from '../../model/api/details.ts';
import { Section } from '../ui/page.tsx';
import { number } from '../wording.ts';

const MAX_SHOWN = 20;

export function Processes({ processes }: { processes: ProcessDetail[] }): VNode {
  const shown = processes.toSorted((a, b) => Number(b.main) - Number(a.main)).slice(0, MAX_SHOWN);
  return (
    <Section title="Processes" note={processes.length > MAX_SHOWN && `${MAX_SHOWN} of ${number(processes.length)}`}>
      <ul class="card entries">
        {shown.map(({ pid, parent, command, main }) => (
          <li key={pid}>
            <code class="muted" title={`Its parent is ${parent}`}>
              {pid}
            </code>
            <code class="entry-text clamped" title={command}>
              {command}
            </code>
            {main && <span class="tag">service</span>}
          </li>
        ))}
        {shown.length === 0 && <li class="muted">None that billet started is running.</li>}
      </ul>
    </Section>
  );
}
