import type { VNode } from 'preact';

/** Outlines on a grid of 16. */
const PATHS = {
  deployments: 'M8 2 14 5 8 8 2 5ZM2 8l6 3 6-3M2 11l6 3 6-3',
  operations: 'M1.5 8h3l2-5 3 10 2-5h3',
  machine: 'M2.5 3h11v4h-11ZM2.5 9h11v4h-11ZM5 5h.01M5 11h.01',
  container: 'M8 2l5.5 3v6L8 14l-5.5-3V5ZM2.5 5 8 8l5.5-3M8 8v6',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9ZM10.5 10.5 14 14',
  plus: 'M8 3v10M3 8h10',
  close: 'M4 4l8 8M12 4l-8 8',
  next: 'M6 4l4 4-4 4',
  edit: 'M3 13l.7-3L11 2.7 13.3 5 6 12.3ZM9.5 4.2l2.3 2.3',
  restart: 'M13 8a5 5 0 1 1-1.6-3.7L13 5.8M13 2.5v3.3H9.7',
  back: 'M5.5 3 3 5.5 5.5 8M3 5.5h6.5a3.5 3.5 0 0 1 0 7H6',
  start: 'M5 3l8 5-8 5Z',
  stop: 'M4 4h8v8H4Z',
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  run: 'M3 4.5 6.5 8 3 11.5M8.5 12H13',
  scale: 'M5 6l3-3 3 3M5 10l3 3 3-3',
  destroy: 'M3 4.5h10M6.5 4.5v-2h3v2M4.3 4.5l.6 9h6.2l.6-9',
  file: 'M4 2h5l3 3v9H4ZM9 2v3h3',
  theme: 'M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11ZM8 2.5v11M8 6l3-2M8 9l5-3.3M8 12l5.3-3.5',
  leave: 'M6.5 2.5H3v11h3.5M7 8h7M11 5l3 3-3 3',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Logo(): VNode {
  return (
    <svg class="logo" viewBox="0 0 24 24" aria-hidden="true">
      <rect width="24" height="24" rx="6" />
      <path d="M6 6h5v5H6zM6 13h5v5H6zM13 13h5v5h-5z" />
    </svg>
  );
}
