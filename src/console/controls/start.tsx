// Starts an operation. If it would remove anything, the removals are listed first, and only those are approved.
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
  /** The operation in words, such as "restart web". */
  what: string;
  /** Called once the operation is recorded. Without this, a toast says that it has begun. */
  onStarted?(started: Started): void;
}

export async function start(request: Request, approve?: string): Promise<void> {
  const { deployment, route, body, what, onStarted } = request;
  const response = await post<Started | ConfirmationRequired>(`${deploymentPath(deployment)}/${route}`, {
    ...body,
    ...(approve && { approve }),
  });
  if ('token' in response) {
    openDialog(
      <FormDialog
        key={response.token}
        title={`${capitalised(what)}?`}
        verb="Remove"
        danger
        submit={() => start(request, response.token)}
      >
        <p>This removes the following, with all that is stored there.</p>
        <Removals changes={response.removals} />
      </FormDialog>,
    );
    return;
  }
  if (onStarted) onStarted(response);
  if (!onStarted || response.warnings.length > 0)
    toast(response.warnings.length > 0 ? 'warn' : 'good', <Begun what={what} started={response} />);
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
