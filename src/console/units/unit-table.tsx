import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import type { UnitStatus } from '../../model/api/status.ts';
import type { Deployment } from '../data/deployment-view.ts';
import { links } from '../routes.ts';
import { Filter } from '../ui/filter.tsx';
import { describeTally, tally } from '../ui/health.tsx';
import { Empty, Section } from '../ui/page.tsx';
import { State } from '../ui/state.tsx';
import { Clipped, type Column, Table } from '../ui/table.tsx';
import { matcher } from '../wording.ts';

export function UnitTable({ deployment, names }: { deployment: Deployment; names: string[] }): VNode {
  const query = useSignal('');
  const unit = (name: string): UnitStatus => deployment.units.get(name) as UnitStatus;
  const matches = matcher(query.value);
  const rows = query.value
    ? names.filter((name) => matches(name, unit(name).state, unit(name).message, unit(name).address))
    : names;
  const columns: Column<string>[] = [
    {
      title: 'Unit',
      cell: (name) => (
        <>
          <a class="row-link" href={links.unit(deployment.name, name)}>
            {name}
          </a>{' '}
          {unit(name).leader && <span class="tag">leader</span>}
        </>
      ),
    },
    { title: 'State', width: 116, cell: (name) => <State state={unit(name).state} /> },
    {
      title: 'Machine',
      width: 96,
      cell: (name) => <a href={links.machine(deployment.name, unit(name).machine)}>{unit(name).machine}</a>,
    },
    { title: 'Address', width: 170, minor: true, cell: (name) => addressOf(unit(name)) },
    { title: 'Reason', width: '24%', minor: true, cell: (name) => <Clipped text={unit(name).message} /> },
    { title: 'Restarts', width: 84, minor: true, align: 'end', cell: (name) => unit(name).restarts },
    { title: 'Revision', width: 90, minor: true, align: 'end', cell: (name) => unit(name).revision },
  ];
  return (
    <Section
      title="Units"
      note={describeTally(tally(deployment.units, rows))}
      tools={<Filter label="Filter units" query={query} />}
    >
      {rows.length > 0 ? (
        <Table label="Units" rows={rows} columns={columns} keyOf={(name) => name} />
      ) : (
        <Empty title={query.value ? 'No unit matches' : 'No units'}>
          {query.value && <p>Try a name, a state, a reason or an address.</p>}
        </Empty>
      )}
    </Section>
  );
}

function addressOf({ address, ports }: UnitStatus): string | undefined {
  const [port] = Object.values(ports);
  if (!address || !port) return address;
  return address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
}
