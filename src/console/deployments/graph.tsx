import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { splitEndpoint } from '../../model/blueprint/blueprint.ts';
import type { Deployment } from '../data/deployment-view.ts';
import { links } from '../routes.ts';
import { describeReadiness, HealthBar, tally } from '../ui/health.tsx';
import { Section } from '../ui/page.tsx';
import { Mark, toneOf } from '../ui/state.tsx';
import { useWidth } from '../ui/viewport.ts';
import { counted } from '../wording.ts';
import { type Drawing, drawGraph } from './graph-layout.ts';

const PADDING = 48;
/** A graph shrinks to fit down to this zoom, and then scrolls, so that it stays readable. */
const MIN_ZOOM = 0.75;
const NARROW = 600;

export function Graph({ deployment }: { deployment: Deployment }): VNode | null {
  const { applications, relations } = deployment.summary;
  if (applications.length === 0) return null;
  return (
    <Section
      title="Applications"
      note={`${counted(applications.length, 'application')}, ${counted(relations.length, 'relation')}`}
    >
      <Canvas deployment={deployment} />
    </Section>
  );
}

function Canvas({ deployment }: { deployment: Deployment }): VNode {
  const canvas = useRef<HTMLDivElement>(null);
  const room = useWidth(canvas) - PADDING;
  const { applications } = deployment.summary;
  const known = new Set(applications);
  const relations = deployment.summary.relations.filter((ends) =>
    ends.every((end) => known.has(splitEndpoint(end).application)),
  );
  const direction = innerWidth < NARROW ? 'TB' : 'LR';
  const drawing = useMemo(() => drawGraph(relations, direction), [relations.join(' '), direction]);
  const apart = applications.filter((name) => !drawing.nodes.has(name));
  const size = { width: `${drawing.width}px`, height: `${drawing.height}px` };
  // Drawn from the top, a graph that is too wide has its root in the middle.
  useLayoutEffect(() => {
    const { current } = canvas;
    if (current && direction === 'TB') current.scrollLeft = (current.scrollWidth - current.clientWidth) / 2;
  }, [direction, room]);
  return (
    <div ref={canvas} class="card canvas">
      {relations.length > 0 && (
        <div class="graph" style={{ ...size, zoom: Math.min(1, Math.max(MIN_ZOOM, room / drawing.width)) }}>
          <Edges drawing={drawing} description={relations.map((ends) => ends.join(' to ')).join(', ')} />
          {[...drawing.nodes].map(([name, { x, y }]) => (
            <div key={name} class="placed" style={{ left: `${x}px`, top: `${y}px` }}>
              <Node deployment={deployment} name={name} size={drawing.node} />
            </div>
          ))}
        </div>
      )}
      {apart.length > 0 && (
        <div class="apart">
          {apart.map((name) => (
            <Node key={name} deployment={deployment} name={name} size={drawing.node} />
          ))}
        </div>
      )}
    </div>
  );
}

function Edges({ drawing: { width, height, edges }, description }: { drawing: Drawing; description: string }): VNode {
  return (
    <svg width={width} height={height} role="img" aria-label={`Relations: ${description}`}>
      <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
        <path d="M0 0 8 4 0 8Z" />
      </marker>
      {edges.map(({ path }) => (
        <path key={path} class="edge" d={path} marker-end="url(#arrow)" />
      ))}
      {edges.map(({ path, label, x, y }) => (
        <text key={path} x={x} y={y}>
          {label}
        </text>
      ))}
    </svg>
  );
}

function Node({ deployment, name, size }: { deployment: Deployment; name: string; size: Drawing['node'] }): VNode {
  const counts = tally(deployment.units, deployment.layout.unitsOf.get(name) ?? []);
  const [worst] = counts.at(-1) ?? [];
  const tone = worst ? toneOf(worst) : 'idle';
  return (
    <a
      class={`node ${tone}`}
      href={links.application(deployment.name, name)}
      style={{ width: `${size.width}px`, height: `${size.height}px` }}
    >
      <strong title={name}>{name}</strong>
      <Mark tone={tone} />
      <span class="muted">{describeReadiness(counts)}</span>
      <HealthBar counts={counts} />
    </a>
  );
}
