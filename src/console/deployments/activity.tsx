// What is going on in a deployment: why it is paused, what runs, and what failed last.
import type { VNode } from 'preact';
import type { Operation } from '../../model/api/operation.ts';
import { CancelControl } from '../controls/cancel.tsx';
import type { Deployment } from '../data/deployment-view.ts';
import { useLive } from '../data/live.ts';
import { operationList } from '../data/sources.ts';
import { links } from '../routes.ts';
import { Notice } from '../ui/page.tsx';
import { Ago, Elapsed } from '../ui/time.tsx';
import { capitalised, counted } from '../wording.ts';

const MAX_RUNNING = 3;

export function Activity({ deployment: { name, summary, machines } }: { deployment: Deployment }): VNode {
  const { value: operations = [] } = useLive(operationList(name));
  const running = operations.filter(({ state }) => state === 'running').slice(0, MAX_RUNNING);
  // Only operations that a user asked for count, so that an automatic repair does not hide a failed deploy.
  const latest = operations.find(({ by }) => by);
  return (
    <div class="notices">
      {summary.state === 'paused' && (
        <Notice tone="warn">
          <strong>Paused.</strong> Services keep running; all else waits.
          {summary.message && summary.message !== latest?.message && ` ${capitalised(summary.message)}.`}
        </Notice>
      )}
      {running.map((operation) => (
        <Notice key={operation.id} tone="busy" tools={<CancelControl operation={operation} />}>
          <Title operation={operation} /> has run for <Elapsed of={operation} />
          {operation.kind === 'destroy' && `, with ${counted(machines.size, 'machine')} still to be released`}
        </Notice>
      ))}
      {latest?.state === 'failed' && (
        <Notice tone="bad">
          <span class="clamped">
            <Title operation={latest} /> failed <Ago time={latest.endedAt ?? latest.startedAt} />: {latest.message}
          </span>
        </Notice>
      )}
    </div>
  );
}

function Title({ operation: { id, summary } }: { operation: Operation }): VNode {
  return <a href={links.operation(id)}>{capitalised(summary)}</a>;
}
