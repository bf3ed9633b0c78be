import type { Signal } from '@preact/signals';
import type { VNode } from 'preact';
import { Icon } from './icon.tsx';

export function Filter({ label, query }: { label: string; query: Signal<string> }): VNode {
  return (
    <label class="filter">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder="Filter"
        spellcheck={false}
        value={query.value}
        onInput={({ currentTarget }) => {
          query.value = currentTarget.value;
        }}
      />
      <kbd>/</kbd>
    </label>
  );
}
