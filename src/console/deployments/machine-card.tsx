// A host, with its containers and units inside.
import type { VNode } from 'preact';
import type { Deployment } from '../data/deployment-view.ts';
import { links } from '../routes.ts';
import { Icon } from '../ui/icon.tsx';
import { State } from '../ui/state.tsx';
import { number } from '../wording.ts';
import type { Contents } from './machine-contents.ts';

export function MachineCard({ deployment, contents }: { deployment: Deployment; contents: Contents }): VNode {
  const { id, units, containers, more } = contents;
  const { message, address, host, zone, constraints } = deployment.machines.get(id) ?? {};
  const note = message || [host ?? address, zone, constraints].filter(Boolean).join(' · ') || 'No address';
  return (
    <div class="card machine">
      <div class="machine-head">
        <MachineLine deployment={deployment} id={id} icon="machine" />
        <p class="muted" title={note}>
          {note}
        </p>
      </div>
      <div class="machine-body">
        <UnitLines deployment={deployment} names={units} />
        {containers.map((container) => (
          <div key={container.id} class="container">
            <MachineLine deployment={deployment} id={container.id} icon="container" />
            <UnitLines deployment={deployment} names={container.units} />
          </div>
        ))}
        {more > 0 && (
          <a class="line muted" href={links.machine(deployment.name, id)}>
            and {number(more)} more
          </a>
        )}
        {units.length + containers.length === 0 && <p class="line muted">No units</p>}
      </div>
    </div>
  );
}

function MachineLine({
  deployment,
  id,
  icon,
}: {
  deployment: Deployment;
  id: string;
  icon: 'machine' | 'container';
}): VNode {
  const machine = deployment.machines.get(id);
  return (
    <a class="line" href={links.machine(deployment.name, id)} title={machine?.message}>
      <Icon name={icon} />
      <strong>{icon === 'machine' ? `Machine ${id}` : id}</strong>
      {machine && <State state={machine.state} />}
    </a>
  );
}

function UnitLines({ deployment, names }: { deployment: Deployment; names: string[] }): VNode[] {
  return names.map((name) => {
    const unit = deployment.units.get(name);
    return (
      <a key={name} class="line" href={links.unit(deployment.name, name)} title={unit?.message}>
        <span>{name}</span>
        {unit && <State state={unit.state} />}
      </a>
    );
  });
}
