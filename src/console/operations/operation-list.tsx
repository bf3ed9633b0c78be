import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import type { Operation } from '../../model/api/operation.ts';
import { useLive } from '../data/live.ts';
import { operationList } from '../data/sources.ts';
import { links } from '../routes.ts';
import { Filter } from '../ui/filter.tsx';
import { Awaited, Empty, Section } from '../ui/page.tsx';
import { State } from '../ui/state.tsx';
import { Clipped, type Column, Table } from '../ui/table.tsx';
import { Ago, Elapsed } from '../ui/time.tsx';
import { capitalised, counted, matcher } from '../wording.ts';

const RECENT = 6;

const COLUMNS: Column<Operation>[] = [
  {
    title: 'Operation',
    cell: ({ id, summary, message }) => (
      <>
        <a class="row-link" href={links.operation(id)}>
          {capitalised(summary)}
        </a>{' '}
        <Clipped text={message} />
      </>
    ),
  },
  { title: 'Deployment', width: 140, minor: true, cell: ({ deployment }) => deployment },
  { title: 'State', width: 112, cell: ({ state }) => <State outcome={state} /> },
  { title: 'By', width: 110, minor: true, cell: ({ by }) => <Clipped text={by} /> },
  { title: 'Started', width: 110, minor: true, cell: ({ startedAt }) => <Ago time={startedAt} /> },
  { title: 'Took', width: 100, minor: true, align: 'end', cell: (operation) => <Elapsed of={operation} /> },
];

function OperationTable({ rows, ofOne }: { rows: Operation[]; ofOne?: boolean }): VNode {
  const columns = ofOne ? COLUMNS.filter(({ title }) => title !== 'Deployment') : COLUMNS;
  return <Table label="Operations" rows={rows} columns={columns} keyOf={({ id }) => id} />;
}

export function OperationList({ deployment }: { deployment?: string }): VNode {
  const { value: all, error } = useLive(operationList(deployment));
  const query = useSignal('');
  if (!all) return <Awaited error={error} />;
  if (all.length === 0)
    return (
      <Empty icon="operations" title="No operations yet">
        <p>Each deploy, action and repair is recorded here, step by step.</p>
      </Empty>
    );
  const matches = matcher(query.value);
  const rows = all.filter((one) => matches(one.summary, one.deployment, one.state, one.by, one.id));
  return (
    <Section
      title="History"
      note={counted(rows.length, 'operation')}
      tools={<Filter label="Filter operations" query={query} />}
    >
      <OperationTable rows={rows} ofOne={Boolean(deployment)} />
    </Section>
  );
}

export function RecentOperations(): VNode | null {
  const { value: all = [] } = useLive(operationList());
  if (all.length === 0) return null;
  return (
    <Section title="Recent operations" tools={<a href={links.operations}>See all</a>}>
      <OperationTable rows={all.slice(0, RECENT)} />
    </Section>
  );
}
