import type { VNode } from 'preact';
import { ApplicationPage } from '../deployments/application-page.tsx';
import { DeploymentList } from '../deployments/deployment-list.tsx';
import { DeploymentPage } from '../deployments/deployment-page.tsx';
import { MachinePage } from '../deployments/machine-page.tsx';
import { WithDeployment } from '../deployments/with-deployment.tsx';
import { DeployPage } from '../editor/deploy-page.tsx';
import { OperationList } from '../operations/operation-list.tsx';
import { OperationPage } from '../operations/operation-page.tsx';
import { links, type Route } from '../routes.ts';
import { Empty, Page } from '../ui/page.tsx';
import { UnitPage } from '../units/unit-page.tsx';

const PARTS = { application: ApplicationPage, unit: UnitPage, machine: MachinePage };

export function View({ route }: { route: Route }): VNode {
  switch (route.view) {
    case 'deployments':
      return <DeploymentList />;
    case 'deploy':
      return <DeployPage deployment={route.deployment} />;
    case 'operations':
      return (
        <Page title="Operations">
          <OperationList />
        </Page>
      );
    case 'operation':
      return <OperationPage id={route.id} />;
    case 'deployment':
      return (
        <WithDeployment name={route.deployment}>
          {(deployment) => <DeploymentPage deployment={deployment} tab={route.tab} />}
        </WithDeployment>
      );
    case 'application':
    case 'unit':
    case 'machine': {
      const Part = PARTS[route.view];
      return (
        <WithDeployment name={route.deployment}>
          {(deployment) => <Part deployment={deployment} id={route.id} />}
        </WithDeployment>
      );
    }
    case 'unknown':
      return (
        <Page title="Not found">
          <Empty title="There is no view at this address">
            <a href={links.deployments}>See the deployments</a>
          </Empty>
        </Page>
      );
  }
}
