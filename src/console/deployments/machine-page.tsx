import type { VNode } from 'preact';
import { hostOf, isContainer } from '../../model/names.ts';
import { type Deployment, unitsWithin } from '../data/deployment-view.ts';
import { links } from '../routes.ts';
import { Details, Notice, Page, Section } from '../ui/page.tsx';
import { State, toneOf } from '../ui/state.tsx';
import { Clipped, type Column, Table } from '../ui/table.tsx';
import { UnitTable } from '../units/unit-table.tsx';
import { capitalised } from '../wording.ts';
import { MissingPart, trailTo } from './with-deployment.tsx';

export function MachinePage({ deployment, id }: { deployment: Deployment; id: string }): VNode {
  const { name, machines, layout } = deployment;
  const machine = machines.get(id);
  if (!machine) return <MissingPart deployment={name} noun="machine" id={id} />;
  const { state, message } = machine;
  const host = isContainer(id) ? [{ text: `Machine ${hostOf(id)}`, link: links.machine(name, hostOf(id)) }] : [];
  const containers = layout.containersOn.get(id);
  return (
    <Page
      title={`${isContainer(id) ? 'Container' : 'Machine'} ${id}`}
      trail={trailTo(name, ...host)}
      badge={<State state={state} badge />}
    >
      {message && <Notice tone={toneOf(state)}>{capitalised(message)}</Notice>}
      <Details
        of={{
          Address: machine.address ?? 'None',
          Host: machine.host,
          Zone: machine.zone,
          Constraints: machine.constraints,
          'Blueprint machine': machine.label,
          "Agent's pid": machine.agent?.pid,
          Instance: machine.instance,
        }}
      />
      {containers && <Containers deployment={deployment} ids={containers} />}
      <UnitTable deployment={deployment} names={unitsWithin(layout, id)} />
    </Page>
  );
}

function Containers({ deployment: { name, machines }, ids }: { deployment: Deployment; ids: string[] }): VNode {
  const columns: Column<string>[] = [
    {
      title: 'Container',
      cell: (id) => (
        <a class="row-link" href={links.machine(name, id)}>
          {id}
        </a>
      ),
    },
    { title: 'State', width: 130, cell: (id) => <State state={machines.get(id)?.state ?? 'releasing'} /> },
    { title: 'Address', minor: true, cell: (id) => machines.get(id)?.address },
    { title: 'Reason', minor: true, cell: (id) => <Clipped text={machines.get(id)?.message} /> },
  ];
  return (
    <Section title="Containers">
      <Table label="Containers" rows={ids} columns={columns} keyOf={(id) => id} />
    </Section>
  );
}
