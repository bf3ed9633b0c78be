import type { InputHTMLAttributes, VNode } from 'preact';

interface Caption {
  label: string;
  hint?: string;
}

export type CheckboxProps = Pick<InputHTMLAttributes<HTMLInputElement>, 'name' | 'checked' | 'onChange'>;

export function Field({ label, hint, ...input }: Caption & InputHTMLAttributes<HTMLInputElement>): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      <input autocomplete="off" spellcheck={false} {...input} />
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function Checkbox({ label, hint, ...input }: Caption & CheckboxProps): VNode {
  return (
    <label class="checkbox">
      <input {...input} type="checkbox" />
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}
