import type { VNode } from 'preact';
import { go, links } from '../routes.ts';
import { Control } from '../ui/button.tsx';
import { FormDialog, openDialog } from '../ui/dialog.tsx';
import { Checkbox } from '../ui/field.tsx';
import { start } from './start.tsx';

export function RollbackControl({ deployment, revision }: { deployment: string; revision: number }): VNode {
  const submit = (fields: FormData): Promise<void> =>
    start({
      deployment,
      route: 'rollback',
      body: { revision, prune: fields.has('prune') },
      what: `roll back to revision ${revision}`,
      onStarted: () => go(links.deployment(deployment)),
    });
  const form = (
    <FormDialog title={`Roll back to revision ${revision}?`} verb="Roll back" submit={submit}>
      <p>Each application goes back to that revision's definition, unit by unit. Secrets and data stay as they are.</p>
      <Checkbox name="prune" label="Also remove what that revision does not have" />
    </FormDialog>
  );
  return (
    <Control icon="back" aria-label={`Roll back to revision ${revision}`} onClick={() => openDialog(form)}>
      Roll back
    </Control>
  );
}
