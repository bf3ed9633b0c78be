import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Deployment } from '../data/deployment-view.ts';
import { Control } from '../ui/button.tsx';
import { FormDialog, openDialog } from '../ui/dialog.tsx';
import { Checkbox, Field } from '../ui/field.tsx';
import { counted } from '../wording.ts';
import { DeleteData } from './delete-data.tsx';
import { start } from './start.tsx';

export function DestroyControl({ deployment }: { deployment: Deployment }): VNode {
  return (
    <Control icon="destroy" onClick={() => openDialog(<DestroyDialog deployment={deployment} />)}>
      {deployment.summary.state === 'destroying' ? 'Destroy again' : 'Destroy'}
    </Control>
  );
}

function DestroyDialog({ deployment: { name, units, machines } }: { deployment: Deployment }): VNode {
  const [typed, setTyped] = useState('');
  const submit = (fields: FormData): Promise<void> =>
    start({
      deployment: name,
      route: 'destroy',
      // Typing the name approves removing whatever the deployment holds by now.
      body: { approve: true, deleteData: fields.has('deleteData'), force: fields.has('force') },
      what: `destroy ${name}`,
    });
  return (
    <FormDialog title={`Destroy ${name}?`} verb="Destroy" danger ready={typed === name} submit={submit}>
      <p>
        This removes {counted(units.size, 'unit')} and releases {counted(machines.size, 'machine')}, with all that is
        stored there. It cannot be undone.
      </p>
      <Field label={`Type “${name}” to go ahead`} onInput={({ currentTarget }) => setTyped(currentTarget.value)} />
      <DeleteData />
      <Checkbox
        name="force"
        label="Abandon machines that cannot be reached"
        hint="As --force. “billet audit” then lists them."
      />
    </FormDialog>
  );
}
