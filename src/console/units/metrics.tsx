import type { VNode } from 'preact';
import type { Inspection } from '../../model/api/details.ts';
import { Section } from '../ui/page.tsx';
import { duration, measure } from '../wording.ts';

type Samples = Inspection['samples'][string];

export function Metrics({ samples }: Pick<Inspection, 'samples'>): VNode | null {
  const metrics = Object.entries(samples).filter(([, own]) => own.length > 0);
  if (metrics.length === 0) return null;
  return (
    <Section title="Metrics">
      <div class="metrics">
        {metrics.map(([name, own]) => (
          <Chart key={name} name={name} samples={own} />
        ))}
      </div>
    </Section>
  );
}

/** A line chart that is scaled from the least value to the greatest, and names both. */
function Chart({ name, samples }: { name: string; samples: Samples }): VNode {
  const values = samples.map(({ value }) => value);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const [from = 0, to = 0] = [samples[0]?.at, samples.at(-1)?.at];
  const points = samples.map(({ at, value }) => {
    const x = to > from ? (at - from) / (to - from) : 1;
    const y = most > least ? (most - value) / (most - least) : 0.5;
    return `${(x * 100).toFixed(1)} ${(y * 90).toFixed(1)}`;
  });
  const range = most > least ? `${measure(least)} to ${measure(most)}` : 'Steady';
  const summary = samples.length > 1 ? `${range} over ${duration(to - from)}` : 'One sample so far';
  return (
    <figure class="card metric">
      <figcaption>
        {name}
        <strong class="figure">{measure(values.at(-1) ?? 0)}</strong>
      </figcaption>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        {samples.length > 1 && <path class="area" d={`M0 100L${points.join('L')}V100Z`} />}
        <path d={`M${points.join('L')}`} />
        <path class="point" d={`M${points.at(-1)}h0`} />
      </svg>
      <small>{summary}</small>
    </figure>
  );
}
