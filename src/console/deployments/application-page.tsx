import type { VNode } from 'preact';
import type { ApplicationDetail } from '../../model/api/details.ts';
import { splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { ActionControl } from '../controls/action.tsx';
import { ScaleControl } from '../controls/scale.tsx';
import { ServiceControls } from '../controls/services.tsx';
import { deploymentPath } from '../data/api.ts';
import type { Deployment } from '../data/deployment-view.ts';
import { useFetched } from '../data/fetched.ts';
import { links } from '../routes.ts';
import { describeReadiness, tally } from '../ui/health.tsx';
import { Page, Section } from '../ui/page.tsx';
import { UnitTable } from '../units/unit-table.tsx';
import { capitalised } from '../wording.ts';
import { Activity } from './activity.tsx';
import { MissingPart, trailTo } from './with-deployment.tsx';

interface Props {
  deployment: Deployment;
  id: string;
}

export function useApplication({ name, summary }: Deployment, id: string): ApplicationDetail | undefined {
  const path = `${deploymentPath(name)}/applications/${encodeURIComponent(id)}`;
  return useFetched<ApplicationDetail>(path, { version: String(summary.revision) }).value;
}

export function ApplicationPage({ deployment, id }: Props): VNode {
  if (deployment.summary.applications.includes(id)) return <Application deployment={deployment} id={id} />;
  return <MissingPart deployment={deployment.name} noun="application" id={id} />;
}

function Application({ deployment, id }: Props): VNode {
  const { name, summary, layout } = deployment;
  const detail = useApplication(deployment, id);
  const units = layout.unitsOf.get(id) ?? [];
  const staying = units.filter((unit) => deployment.units.get(unit)?.state !== 'removing');
  const isSubordinate = units.some((unit) => deployment.units.get(unit)?.principal);
  const controls = summary.state !== 'destroying' && detail && (
    <>
      {units.length > 0 && <ActionControl deployment={name} target={id} actions={detail.actions} />}
      <ServiceControls deployment={deployment} target={id} units={staying} />
      {!isSubordinate && (
        <ScaleControl deployment={name} application={id} count={staying.length} protect={detail.protect} />
      )}
    </>
  );
  return (
    <Page
      title={id}
      trail={trailTo(name)}
      facts={[
        isSubordinate ? 'Subordinate application' : 'Application',
        capitalised(describeReadiness(tally(deployment.units, units))),
        detail?.protect && 'Protected',
      ]}
      controls={controls}
    >
      <Activity deployment={deployment} />
      <Relations deployment={deployment} id={id} />
      <UnitTable deployment={deployment} names={units} />
    </Page>
  );
}

function Relations({ deployment: { name, summary }, id }: Props): VNode | null {
  const own = summary.relations.filter((ends) => ends.some((end) => splitEndpoint(end).application === id));
  if (own.length === 0) return null;
  const endpoint = (end: string): VNode => {
    const { application } = splitEndpoint(end);
    return application === id ? <span>{end}</span> : <a href={links.application(name, application)}>{end}</a>;
  };
  return (
    <Section title="Relations">
      <ul class="relations">
        {own.map(([from, to]) => (
          <li key={`${from} ${to}`} class="card">
            {endpoint(from)} <span class="muted">→</span> {endpoint(to)}
          </li>
        ))}
      </ul>
    </Section>
  );
}
