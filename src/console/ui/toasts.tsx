import { signal } from '@preact/signals';
import type { ComponentChildren, VNode } from 'preact';
import { messageOf } from '../../model/errors.ts';
import { capitalised } from '../wording.ts';
import { IconButton } from './button.tsx';
import { Notice } from './page.tsx';
import type { Tone } from './state.tsx';

interface Toast {
  tone: Tone;
  content: ComponentChildren;
}

const TOAST_MS = 6000;

const current = signal<Toast | null>(null);

function dismiss(toast: Toast): void {
  if (current.peek() === toast) current.value = null;
}

/** Shows a short notice. An error stays until it is dismissed or replaced. */
export function toast(tone: Tone, content: ComponentChildren): void {
  const shown = { tone, content };
  current.value = shown;
  if (tone !== 'bad') setTimeout(() => dismiss(shown), TOAST_MS);
}

/** Dismisses a notice of success, which is of no use once the user has moved to another view. */
export function dismissSuccess(): void {
  if (current.peek()?.tone === 'good') current.value = null;
}

export function toastFailure(error: unknown): void {
  toast('bad', capitalised(messageOf(error)));
}

export function Toasts(): VNode {
  const shown = current.value;
  return (
    <div class="toasts" role="status">
      {shown && (
        <Notice tone={shown.tone} tools={<IconButton icon="close" label="Dismiss" onClick={() => dismiss(shown)} />}>
          {shown.content}
        </Notice>
      )}
    </div>
  );
}
