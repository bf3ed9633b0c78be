import type { ComponentChildren, VNode } from 'preact';
import type { Deployment } from '../data/deployment-view.ts';
import { useLive } from '../data/live.ts';
import { deploymentSource, operationList } from '../data/sources.ts';
import { links } from '../routes.ts';
import { Awaited, type Crumb, Empty, Failure, Page } from '../ui/page.tsx';
import { Ago } from '../ui/time.tsx';

const ROOT: Crumb = { text: 'Deployments', link: links.deployments };

/** The breadcrumbs above a page of a deployment's part or, with no name, above a deployment's own page. */
export function trailTo(name?: string, ...further: Crumb[]): Crumb[] {
  return name ? [ROOT, { text: name, link: links.deployment(name) }, ...further] : [ROOT];
}

interface Props {
  name: string;
  children(deployment: Deployment): ComponentChildren;
}

export function WithDeployment({ name, children }: Props): VNode {
  const { value: view, error } = useLive(deploymentSource(name));
  if (view?.summary)
    return (
      <>
        <Failure error={error} />
        {children({ ...view, summary: view.summary, name })}
      </>
    );
  return (
    <Page title={name} trail={trailTo()}>
      {view ? <Absent name={name} /> : <Awaited error={error} />}
    </Page>
  );
}

function Absent({ name }: { name: string }): VNode {
  const destroy = useLive(operationList(name)).value?.find(({ kind }) => kind === 'destroy');
  if (!destroy?.endedAt)
    return (
      <Empty icon="deployments" title={`There is no deployment “${name}”`}>
        <a href={links.deployments}>See those there are</a>
      </Empty>
    );
  return (
    <Empty icon="destroy" title={`${name} has been destroyed`}>
      <p>
        That was <Ago time={destroy.endedAt} />. <a href={links.operation(destroy.id)}>See how it went</a>
      </p>
    </Empty>
  );
}

/** The page for a unit, a machine or an application that a deployment does not have. */
export function MissingPart({ deployment, noun, id }: { deployment: string; noun: string; id: string }): VNode {
  return (
    <Page title={id} trail={trailTo(deployment)}>
      <Empty title={`${deployment} has no ${noun} ${id}`}>
        <p>
          It may have been removed. <a href={links.deployment(deployment, 'operations')}>See the operations</a>
        </p>
      </Empty>
    </Page>
  );
}
