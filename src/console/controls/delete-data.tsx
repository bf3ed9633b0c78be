import type { InputHTMLAttributes, VNode } from 'preact';
import { Checkbox } from '../ui/field.tsx';

export function DeleteData(input: InputHTMLAttributes<HTMLInputElement>): VNode {
  return (
    <Checkbox
      name="deleteData"
      label="Delete protected data"
      hint="As --delete-data. Without it, no protected unit is removed."
      {...input}
    />
  );
}
