import type { InputHTMLAttributes, VNode } from 'preact';

type Props = InputHTMLAttributes<HTMLInputElement> & { label: string; hint?: string };

export function Field({ label, hint, ...input }: Props): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      <input autocomplete="off" spellcheck={false} {...input} />
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function Checkbox({ label, hint, ...input }: Props): VNode {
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
