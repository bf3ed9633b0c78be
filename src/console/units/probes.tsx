import type { VNode } from 'preact';
import type { ProbeDetail } from '../../model/api/details.ts';
import { Section } from '../ui/page.tsx';
import { Labelled } from '../ui/state.tsx';
import { Ago } from '../ui/time.tsx';

export function Probes({ probes }: { probes: ProbeDetail[] }): VNode {
  return (
    <Section title="Probes">
      <ul class="card entries">
        {probes.map(({ name, description, last }) => (
          <li key={name}>
            <strong>{name}</strong>
            <span class="entry-text">
              {description}
              {last?.passed === false && <small>{last.message}</small>}
            </span>
            {last ? (
              <Labelled tone={last.passed ? 'good' : 'bad'}>
                {last.passed ? 'passed' : 'failed'} <Ago time={last.at} />
              </Labelled>
            ) : (
              <Labelled tone="idle">not tried yet</Labelled>
            )}
          </li>
        ))}
        {probes.length === 0 && <li class="muted">It has none.</li>}
      </ul>
    </Section>
  );
}
