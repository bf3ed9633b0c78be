import type { VNode } from 'preact';
import { DestroyControl } from '../controls/destroy.tsx';
import { PauseControl } from '../controls/pause.tsx';
import type { Deployment } from '../data/deployment-view.ts';
import { isOperator } from '../data/session.ts';
import { OperationList } from '../operations/operation-list.tsx';
import { links, type Tab } from '../routes.ts';
import { describeReadiness, tally } from '../ui/health.tsx';
import { Icon } from '../ui/icon.tsx';
import { Page } from '../ui/page.tsx';
import { State } from '../ui/state.tsx';
import { UnitTable } from '../units/unit-table.tsx';
import { capitalised } from '../wording.ts';
import { Activity } from './activity.tsx';
import { Attention } from './attention.tsx';
import { Graph } from './graph.tsx';
import { Machines } from './machines.tsx';
import { Revisions } from './revisions.tsx';
import { trailTo } from './with-deployment.tsx';

const TABS: Record<Tab, (props: { deployment: Deployment }) => VNode> = {
  overview: ({ deployment }) => (
    <>
      <Attention deployment={deployment} />
      <Graph deployment={deployment} />
      <Machines deployment={deployment} />
    </>
  ),
  units: ({ deployment }) => <UnitTable deployment={deployment} names={deployment.layout.units} />,
  operations: ({ deployment }) => <OperationList deployment={deployment.name} />,
  revisions: Revisions,
};

export function DeploymentPage({ deployment, tab }: { deployment: Deployment; tab: Tab }): VNode {
  const { name, summary, units } = deployment;
  const Content = TABS[tab];
  return (
    <Page
      title={name}
      trail={trailTo()}
      badge={<State state={summary.state} badge />}
      facts={[capitalised(describeReadiness(tally(units))), `Revision ${summary.revision}`, `On ${summary.location}`]}
      controls={<Controls deployment={deployment} />}
    >
      <nav class="tabs" aria-label={name}>
        {(Object.keys(TABS) as Tab[]).map((one) => (
          <a key={one} href={links.deployment(name, one)} aria-current={one === tab && 'page'}>
            {capitalised(one)}
          </a>
        ))}
      </nav>
      {tab !== 'operations' && <Activity deployment={deployment} />}
      <Content deployment={deployment} />
    </Page>
  );
}

function Controls({ deployment }: { deployment: Deployment }): VNode {
  const changeable = isOperator.value && deployment.summary.state !== 'destroying';
  return (
    <>
      {changeable && <PauseControl deployment={deployment} />}
      <DestroyControl deployment={deployment} />
      {changeable && (
        <a class="button primary" href={links.deploy(deployment.name)}>
          <Icon name="edit" />
          Deploy a change
        </a>
      )}
    </>
  );
}
