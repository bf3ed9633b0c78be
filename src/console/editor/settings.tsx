// The editor's fields for what the command line takes as flags.
import type { VNode } from 'preact';
import { Button, IconButton } from '../ui/button.tsx';
import { Checkbox, Field } from '../ui/field.tsx';
import type { Draft } from './draft.ts';

interface Props {
  draft: Draft;
  change(part: Partial<Draft>): void;
}

export function Settings({ draft, change, named }: Props & { named: boolean }): VNode {
  const field = (key: 'name' | 'location', label: string): VNode => (
    <Field
      label={label}
      placeholder="As in the blueprint"
      value={draft[key]}
      onInput={({ currentTarget }) => change({ [key]: currentTarget.value })}
    />
  );
  return (
    <div class="card settings">
      <div class="pair">
        {!named && field('name', 'Name')}
        {field('location', 'Location')}
      </div>
      <Inputs draft={draft} change={change} />
      <div class="spread">
        <Checkbox
          label="Remove what it no longer has"
          checked={draft.prune}
          onChange={({ currentTarget }) => change({ prune: currentTarget.checked })}
        />
        <Button icon="plus" look="quiet" onClick={() => change({ inputs: [...draft.inputs, ['', '']] })}>
          Add an input
        </Button>
      </div>
    </div>
  );
}

function Inputs({ draft: { inputs }, change }: Props): VNode[] {
  return inputs.map(([name, value], index) => (
    <div key={index} class="pair">
      <input
        aria-label={`Name of input ${index + 1}`}
        placeholder="Input"
        spellcheck={false}
        value={name}
        onInput={({ currentTarget }) => change({ inputs: inputs.with(index, [currentTarget.value, value]) })}
      />
      <textarea
        aria-label={`Value of input ${index + 1}`}
        placeholder="Value"
        rows={1}
        spellcheck={false}
        value={value}
        onInput={({ currentTarget }) => change({ inputs: inputs.with(index, [name, currentTarget.value]) })}
      />
      <IconButton
        icon="close"
        label={`Remove input ${index + 1}`}
        onClick={() => change({ inputs: inputs.toSpliced(index, 1) })}
      />
    </div>
  ));
}
