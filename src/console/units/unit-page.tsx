import type { VNode } from 'preact';
import type { UnitDetail } from '../../model/api/details.ts';
import type { UnitStatus } from '../../model/api/status.ts';
import { applicationOf } from '../../model/names.ts';
import { ActionControl } from '../controls/action.tsx';
import { ServiceControls } from '../controls/services.tsx';
import { deploymentPath } from '../data/api.ts';
import type { Deployment } from '../data/deployment-view.ts';
import { useFetched } from '../data/fetched.ts';
import { useApplication } from '../deployments/application-page.tsx';
import { MissingPart, trailTo } from '../deployments/with-deployment.tsx';
import { links } from '../routes.ts';
import { Details, Failure, Notice, Page } from '../ui/page.tsx';
import { State, toneOf } from '../ui/state.tsx';
import { linesOf, Terminal } from '../ui/terminal.tsx';
import { capitalised } from '../wording.ts';
import { Logs } from './logs.tsx';
import { Metrics } from './metrics.tsx';
import { Probes } from './probes.tsx';
import { Processes } from './processes.tsx';

/** Processes, probes and metrics are polled, since they make no events. */
const INSPECT_INTERVAL_MS = 2000;

interface Props {
  deployment: Deployment;
  id: string;
}

export function UnitPage({ deployment, id }: Props): VNode {
  const unit = deployment.units.get(id);
  if (unit) return <Unit deployment={deployment} id={id} unit={unit} />;
  return <MissingPart deployment={deployment.name} noun="unit" id={id} />;
}

function Unit({ deployment, id, unit }: Props & { unit: UnitStatus }): VNode {
  const { name } = deployment;
  const { state, message, machine, principal } = unit;
  const application = applicationOf(id);
  const actions = useApplication(deployment, application)?.actions;
  const { value: detail, error } = useFetched<UnitDetail>(`${deploymentPath(name)}/units/${id}`, {
    version: `${state} ${unit.pid}`,
    every: INSPECT_INTERVAL_MS,
  });
  const controls = state !== 'removing' && (
    <>
      <ActionControl deployment={name} target={id} actions={actions} />
      <ServiceControls deployment={deployment} target={id} units={[id]} />
    </>
  );
  return (
    <Page
      title={id}
      trail={trailTo(name, { text: application, link: links.application(name, application) })}
      badge={<State state={state} badge />}
      controls={controls}
    >
      <div class="notices">
        {message && <Notice tone={state === 'ready' ? 'idle' : toneOf(state)}>{capitalised(message)}</Notice>}
        {state === 'failed' && detail?.output.length ? (
          <Terminal label="Its last output before the failure" lines={linesOf(detail.output)} />
        ) : null}
        <Failure error={error} />
      </div>
      <Details
        of={{
          Machine: <a href={links.machine(name, machine)}>{machine}</a>,
          Address: unit.address,
          Ports: Object.entries(unit.ports)
            .map((port) => port.join(' '))
            .join(', '),
          Leader: unit.leader && 'Yes',
          'Subordinate of': principal && <a href={links.unit(name, principal)}>{principal}</a>,
          Version: unit.version,
          Restarts: unit.restarts,
          Revision: unit.revision,
          Slot: unit.slot,
          Directory: unit.dir && <code>{unit.dir}</code>,
        }}
      />
      {detail?.inspected && (
        <>
          <Metrics samples={detail.samples} />
          <div class="halves">
            <Processes processes={detail.processes} />
            <Probes probes={detail.probes} />
          </div>
        </>
      )}
      {detail?.inspected === false && (
        <Notice tone="idle">Its processes, probes and metrics are unknown, since no agent answers for it.</Notice>
      )}
      <Logs deployment={name} unit={id} />
    </Page>
  );
}
