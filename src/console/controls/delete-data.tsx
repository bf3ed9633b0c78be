import type { VNode } from 'preact';
import { Checkbox, type CheckboxProps } from '../ui/field.tsx';

export function DeleteData(input: CheckboxProps): VNode {
  return (
    <Checkbox
      name="deleteData"
      label="Delete protected data"
      hint="As --delete-data. Without it, no protected unit is removed or displaced."
      {...input}
    />
  );
}
