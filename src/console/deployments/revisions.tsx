import type { VNode } from 'preact';
import type { RevisionSummary } from '../../model/api/requests.ts';
import { RollbackControl } from '../controls/rollback.tsx';
import { deploymentPath } from '../data/api.ts';
import type { Deployment } from '../data/deployment-view.ts';
import { useFetched } from '../data/fetched.ts';
import { isOperator } from '../data/session.ts';
import { Awaited } from '../ui/page.tsx';
import { Labelled } from '../ui/state.tsx';
import { Clipped, type Column, Table } from '../ui/table.tsx';
import { Ago } from '../ui/time.tsx';
import { listed } from '../wording.ts';

const COLUMNS: Column<RevisionSummary>[] = [
  {
    title: 'Revision',
    width: 104,
    cell: ({ revision, current }) => (
      <>
        <strong>{revision}</strong> {current && <span class="tag">current</span>}
      </>
    ),
  },
  {
    title: 'Rolled out',
    cell: ({ good }) => <Labelled tone={good ? 'good' : 'idle'}>{good ? 'fully' : 'not fully'}</Labelled>,
  },
  { title: 'Changed', minor: true, cell: ({ changed }) => <Clipped text={listed(changed)} /> },
  { title: 'Deployed', minor: true, cell: ({ createdAt }) => <Ago time={createdAt} /> },
];

export function Revisions({ deployment: { name, summary } }: { deployment: Deployment }): VNode {
  const version = `${summary.revision} ${summary.state}`;
  const { value, error } = useFetched<RevisionSummary[]>(`${deploymentPath(name)}/revisions`, { version });
  if (!value) return <Awaited error={error} />;
  const rollback: Column<RevisionSummary> = {
    title: 'Go back',
    width: 128,
    align: 'end',
    cell: ({ revision, current }) => !current && <RollbackControl deployment={name} revision={revision} />,
  };
  const columns =
    isOperator.value && summary.state !== 'destroying' && value.length > 1 ? [...COLUMNS, rollback] : COLUMNS;
  return (
    <Table
      label="Revisions"
      rows={value.toReversed()}
      columns={columns}
      keyOf={({ revision }) => String(revision)}
      rowHeight={48}
    />
  );
}
