import type { VNode } from 'preact';
import { MAX_UNITS } from '../../model/plan/plan.ts';
import { Control } from '../ui/button.tsx';
import { FormDialog, openDialog } from '../ui/dialog.tsx';
import { Field } from '../ui/field.tsx';
import { counted } from '../wording.ts';
import { DeleteData } from './delete-data.tsx';
import { start } from './start.tsx';

interface Props {
  deployment: string;
  application: string;
  count: number;
  protect: boolean;
}

export function ScaleControl({ deployment, application, count, protect }: Props): VNode {
  const submit = (fields: FormData): Promise<void> => {
    const edit = { kind: 'scale', application, count: Number(fields.get('count')) };
    const what = `scale ${application} to ${counted(edit.count, 'unit')}`;
    return start({ deployment, route: 'edit', body: { edit, deleteData: fields.has('deleteData') }, what });
  };
  const form = (
    <FormDialog title={`Scale ${application}`} verb="Scale" submit={submit}>
      <Field
        label="Units"
        hint={`It has ${counted(count, 'unit')}. You see what would be removed before it is.`}
        name="count"
        type="number"
        required
        min={0}
        max={MAX_UNITS}
        defaultValue={count}
        onFocus={({ currentTarget }) => currentTarget.select()}
      />
      {protect && <DeleteData />}
    </FormDialog>
  );
  return (
    <Control icon="scale" onClick={() => openDialog(form)}>
      Scale
    </Control>
  );
}
