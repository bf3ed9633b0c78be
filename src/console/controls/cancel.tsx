import type { VNode } from 'preact';
import type { Operation } from '../../model/api/operation.ts';
import { post } from '../data/api.ts';
import { Control } from '../ui/button.tsx';
import { FormDialog, openDialog } from '../ui/dialog.tsx';

export function CancelControl({ operation: { id, kind, state, summary } }: { operation: Operation }): VNode | null {
  // A destroy cannot be cancelled.
  if (state !== 'running' || kind === 'destroy') return null;
  const form = (
    <FormDialog title={`Cancel “${summary}”?`} verb="Cancel it" danger submit={() => post(`/operations/${id}/cancel`)}>
      <p>What it has done stays. Machines that it asked for, and on which nothing has started, are released.</p>
    </FormDialog>
  );
  return <Control onClick={() => openDialog(form)}>Cancel</Control>;
}
