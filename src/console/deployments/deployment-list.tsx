import { useSignal } from '@preact/signals';
import type { ComponentChildren, VNode } from 'preact';
import type { DeploymentSummary } from '../../model/api/status.ts';
import type { DeploymentView } from '../data/deployment-view.ts';
import { useLive } from '../data/live.ts';
import { isOperator } from '../data/session.ts';
import { deploymentList, deploymentSource } from '../data/sources.ts';
import { RecentOperations } from '../operations/operation-list.tsx';
import { links } from '../routes.ts';
import { Filter } from '../ui/filter.tsx';
import { describeReadiness, HealthBar, tally } from '../ui/health.tsx';
import { Icon } from '../ui/icon.tsx';
import { Awaited, Empty, Page } from '../ui/page.tsx';
import { State } from '../ui/state.tsx';
import { Clipped, type Column, Table } from '../ui/table.tsx';
import { counted, listed, matcher, number } from '../wording.ts';

/** The filter is shown from this many deployments on. */
const FILTER_FROM = 8;

function FromStatus({
  name,
  show,
}: {
  name: string;
  show(view: DeploymentView): ComponentChildren;
}): ComponentChildren {
  const { value } = useLive(deploymentSource(name));
  return value?.summary && show(value);
}

/** A cell that needs the whole status, which is fetched only for the rows in view. */
function fromStatus(show: (view: DeploymentView) => ComponentChildren): Column<DeploymentSummary>['cell'] {
  return ({ name }) => <FromStatus name={name} show={show} />;
}

const COLUMNS: Column<DeploymentSummary>[] = [
  {
    title: 'Name',
    cell: ({ name }) => (
      <a class="row-link" href={links.deployment(name)}>
        {name}
      </a>
    ),
  },
  { title: 'State', width: 124, cell: ({ state }) => <State state={state} /> },
  {
    title: 'Units',
    cell: fromStatus(({ units }) => {
      const counts = tally(units);
      return (
        <span class="readiness">
          {describeReadiness(counts)}
          <HealthBar counts={counts} />
        </span>
      );
    }),
  },
  {
    title: 'Applications',
    minor: true,
    cell: fromStatus(({ summary }) => <Clipped text={listed(summary?.applications ?? [])} />),
  },
  {
    title: 'Machines',
    width: 100,
    minor: true,
    align: 'end',
    cell: fromStatus(({ machines }) => number(machines.size)),
  },
  { title: 'Location', width: 120, minor: true, align: 'end', cell: fromStatus(({ summary }) => summary?.location) },
];

function DeployLink(): VNode | null {
  return isOperator.value ? (
    <a class="button primary" href={links.deploy()}>
      <Icon name="plus" />
      Deploy a blueprint
    </a>
  ) : null;
}

export function DeploymentList(): VNode {
  const { value: all, error } = useLive(deploymentList);
  const query = useSignal('');
  if (!all?.length)
    return (
      <Page title="Deployments">
        {all ? <NothingDeployed /> : <Awaited error={error} />}
        {all && <RecentOperations />}
      </Page>
    );
  const matches = matcher(query.value);
  const shown = all.filter(({ name, state }) => matches(name, state));
  const states = tally(new Map(all.map((one) => [one.name, one]))).map(([state, count]) => `${count} ${state}`);
  return (
    <Page
      title="Deployments"
      facts={[counted(all.length, 'deployment'), ...states]}
      controls={
        <>
          {(all.length >= FILTER_FROM || query.value) && <Filter label="Filter deployments" query={query} />}
          <DeployLink />
        </>
      }
    >
      <Table label="Deployments" rows={shown} columns={COLUMNS} keyOf={({ name }) => name} rowHeight={56} />
      <RecentOperations />
    </Page>
  );
}

function NothingDeployed(): VNode {
  return (
    <Empty icon="deployments" title="Nothing is deployed">
      {isOperator.value ? (
        <>
          <p>Deploy a blueprint from here or from a terminal, and it shows up at once.</p>
          <code class="command">billet init hello && billet deploy hello</code>
          <DeployLink />
        </>
      ) : (
        <p>A deployment shows up here as soon as an operator makes one.</p>
      )}
    </Empty>
  );
}
