// Asks the controller for an operation. What would be lost is listed first, and only that is approved.
import type { VNode } from 'preact';
import type { ConfirmationRequired, Started } from '../../model/api/requests.ts';
import { nameOf, nounOf } from '../../model/plan/changes.ts';
import type { Change } from '../../model/plan/plan.ts';
import { groupBy } from '../../model/util/collections.ts';
import { deploymentPath, post } from '../data/api.ts';
import { links } from '../routes.ts';
import { FormDialog, openDialog } from '../ui/dialog.tsx';
import { Details } from '../ui/page.tsx';
import { toast } from '../ui/toasts.tsx';
import { capitalised, counted, listed } from '../wording.ts';

interface Request {
  deployment: string;
  route: 'deploy' | 'rollback' | 'edit' | 'services' | 'jobs' | 'resume' | 'destroy';
  body?: object;
  /** As in "restart web". */
  what: string;
  /** By default, a word that it has begun. */
  onStarted?(started: Started): void;
}

export async function start(request: Request, approve?: string): Promise<void> {
  const { deployment, route, body, what, onStarted } = request;
  const answer = await post<Started | ConfirmationRequired>(`${deploymentPath(deployment)}/${route}`, {
    ...body,
    ...(approve && { approve }),
  });
  if ('token' in answer) {
    openDialog(
      <FormDialog
        key={answer.token}
        title={`${capitalised(what)}?`}
        verb="Remove"
        danger
        submit={() => start(request, answer.token)}
      >
        <p>This removes the following, with all that is stored there.</p>
        <Removals changes={answer.removals} />
      </FormDialog>,
    );
    return;
  }
  if (onStarted) onStarted(answer);
  if (!onStarted || answer.warnings.length > 0)
    toast(answer.warnings.length > 0 ? 'warn' : 'good', <Begun what={what} started={answer} />);
}

function Begun({ what, started: { operation, warnings } }: { what: string; started: Started }): VNode {
  return (
    <>
      Asked to {what}. {warnings.map((warning) => `${capitalised(warning)}. `)}
      <a href={links.operation(operation)}>Follow it</a>
    </>
  );
}

function Removals({ changes }: { changes: Change[] }): VNode {
  const groups = [...groupBy(changes, nounOf)].map(([noun, all]) => [
    counted(all.length, noun),
    listed(all.map((change) => (noun === 'machine' ? `machine ${nameOf(change)}` : nameOf(change)))),
  ]);
  return <Details of={Object.fromEntries(groups)} />;
}
