import type { VNode } from 'preact';
import type { OperationTree } from '../../model/api/operation.ts';
import { CancelControl } from '../controls/cancel.tsx';
import { useLive } from '../data/live.ts';
import { operationTree } from '../data/sources.ts';
import { trailTo } from '../deployments/with-deployment.tsx';
import { links } from '../routes.ts';
import { Awaited, Empty, Notice, Page } from '../ui/page.tsx';
import { OUTCOME_TONES, State } from '../ui/state.tsx';
import { linesOf, Terminal } from '../ui/terminal.tsx';
import { Ago, Elapsed } from '../ui/time.tsx';
import { capitalised } from '../wording.ts';
import { TaskTree } from './task-tree.tsx';

export function OperationPage({ id }: { id: string }): VNode {
  const { value, error } = useLive(operationTree(id));
  if (value) return <Found operation={value} />;
  return (
    <Page title={`Operation ${id}`} trail={[{ text: 'Operations', link: links.operations }]}>
      {value === null ? (
        <Empty icon="operations" title="There is no such operation">
          <p>Old ones are not kept for ever.</p>
        </Empty>
      ) : (
        <Awaited error={error} />
      )}
    </Page>
  );
}

function Found({ operation }: { operation: OperationTree }): VNode {
  const { id, deployment, summary, state, message, warnings, output, startedAt, by } = operation;
  return (
    <Page
      title={capitalised(summary)}
      trail={trailTo(deployment, { text: 'Operations', link: links.deployment(deployment, 'operations') })}
      badge={<State outcome={state} badge />}
      facts={[
        <>
          Started <Ago time={startedAt} /> {by && `by ${by}`}
        </>,
        <>
          {state === 'running' ? 'Running for' : 'Took'} <Elapsed of={operation} />
        </>,
        <code key="id">{id}</code>,
      ]}
      controls={<CancelControl operation={operation} />}
    >
      <div class="notices">
        {message && <Notice tone={OUTCOME_TONES[state]}>{capitalised(message)}</Notice>}
        {warnings.map((warning) => (
          <Notice key={warning} tone="warn">
            {capitalised(warning)}
          </Notice>
        ))}
        {output?.length ? <Terminal label="Output of the step that failed" lines={linesOf(output)} /> : null}
      </div>
      <TaskTree operation={operation} />
    </Page>
  );
}
