import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ApplicationDetail } from '../../model/api/details.ts';
import { go, links } from '../routes.ts';
import { Control } from '../ui/button.tsx';
import { FormDialog, openDialog } from '../ui/dialog.tsx';
import { Field } from '../ui/field.tsx';
import { start } from './start.tsx';

interface Props {
  deployment: string;
  /** An application or a unit. */
  target: string;
  actions?: ApplicationDetail['actions'];
}

export function ActionControl(props: Props): VNode | null {
  if (Object.keys(props.actions ?? {}).length === 0) return null;
  return (
    <Control icon="run" onClick={() => openDialog(<ActionDialog {...props} />)}>
      Run an action
    </Control>
  );
}

function ActionDialog({ deployment, target, actions = {} }: Props): VNode {
  const names = Object.keys(actions);
  const [action, setAction] = useState(names[0] ?? '');
  const { description, params = {} } = actions[action] ?? {};
  const submit = (fields: FormData): Promise<void> => {
    // An empty parameter is left out, so that it gets its default, which need not be text.
    const given = Object.fromEntries([...fields].filter(([, value]) => value !== ''));
    return start({
      deployment,
      route: 'jobs',
      // The job is not detached, so its output waits for the operation's view and none is missed.
      body: { target, job: { kind: 'run', action, params: given }, detach: false },
      what: `run ${action}`,
      onStarted: ({ operation }) => go(links.operation(operation)),
    });
  };
  return (
    <FormDialog title={`Run an action on ${target}`} verb="Run" submit={submit}>
      <label class="field">
        <span>Action</span>
        <select value={action} onChange={({ currentTarget }) => setAction(currentTarget.value)}>
          {names.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {description && <small>{description}</small>}
      </label>
      {Object.entries(params).map(([name, { default: usual, description: hint }]) => (
        <Field
          key={`${action} ${name}`}
          label={name}
          name={name}
          hint={hint}
          required={usual === undefined}
          placeholder={typeof usual === 'string' ? usual : JSON.stringify(usual)}
        />
      ))}
    </FormDialog>
  );
}
