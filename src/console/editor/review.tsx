// Takes a valid blueprint to its plan, and then to a deploy.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { DeployRequest, PlanAnswer, ReadAnswer } from '../../model/api/requests.ts';
import { messageOf } from '../../model/errors.ts';
import { DeleteData } from '../controls/delete-data.tsx';
import { start } from '../controls/start.tsx';
import { deploymentPath, post } from '../data/api.ts';
import { go, links } from '../routes.ts';
import { Control } from '../ui/button.tsx';
import { Empty, Failure, Section } from '../ui/page.tsx';
import { counted } from '../wording.ts';
import { type Draft, keepText } from './draft.ts';
import { PlanView } from './plan-view.tsx';

interface Progress {
  /** The draft that this progress is for. Any edit discards the progress. */
  of?: Draft;
  busy?: boolean;
  planned?: PlanAnswer;
  error?: string;
}

/** A plan is made only when asked for, since making one may log in to hosts. */
export function Review({ draft, read }: { draft: Draft; read: ReadAnswer | undefined }): VNode {
  const [progress, setProgress] = useState<Progress>({});
  const [deleteData, setDeleteData] = useState(false);
  const { busy, planned, error }: Progress = progress.of === draft ? progress : {};
  const name = read?.blueprint.name ?? '';
  const guarded = planned?.needsDeleteData;

  const advance = async ({ warnings: _, ...request }: ReadAnswer): Promise<void> => {
    const body: DeployRequest = { ...request, prune: draft.prune };
    const onStarted = (): void => {
      keepText(undefined, '');
      keepText(name, draft.text);
      go(links.deployment(name));
    };
    setProgress({ of: draft, planned, busy: true });
    try {
      if (planned)
        await start({
          deployment: name,
          route: 'deploy',
          body: { ...body, ifPlan: planned.id, deleteData: Boolean(guarded) && deleteData },
          what: `deploy ${name}`,
          onStarted,
        });
      setProgress({ of: draft, planned: planned ?? (await post(`${deploymentPath(name)}/plan`, body)) });
    } catch (failure) {
      setProgress({ of: draft, planned, error: messageOf(failure) });
    }
  };
  const planLabel = busy ? 'Planning…' : 'Show the plan';
  const next = (
    // The button is not `disabled` while busy, which would take the keyboard's focus away. A second click is ignored,
    // so that a double click does not deploy an unread plan.
    <Control
      look="primary"
      disabled={!read}
      aria-busy={busy}
      onClick={({ detail }) => read && !busy && detail < 2 && advance(read)}
    >
      {planned ? `Deploy ${name}` : planLabel}
    </Control>
  );
  return (
    <Section title="Plan" tools={next}>
      <Failure error={error} />
      {guarded && (
        <DeleteData checked={deleteData} onChange={({ currentTarget }) => setDeleteData(currentTarget.checked)} />
      )}
      {planned ? (
        <PlanView response={planned} />
      ) : (
        <Empty
          title={
            read
              ? `${name} has ${counted(Object.keys(read.blueprint.applications).length, 'application')}, and no errors`
              : 'No plan yet'
          }
        >
          <p>
            {read
              ? 'Nothing changes until you have seen the plan.'
              : 'There can be one once the blueprint has no errors.'}
          </p>
        </Empty>
      )}
    </Section>
  );
}
