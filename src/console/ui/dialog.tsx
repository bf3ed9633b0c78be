import { signal } from '@preact/signals';
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../model/errors.ts';
import { Button, Control } from './button.tsx';
import { Failure } from './page.tsx';

/** The dialog that is open. */
export const dialog = signal<VNode | null>(null);

export function openDialog(content: VNode): void {
  dialog.value = content;
}

export function closeDialog(): void {
  dialog.value = null;
}

/** A native modal dialog, which holds the focus, closes on Escape, and gives the focus back. */
export function Modal({ label, look, children }: { label: string; look?: string; children: ComponentChildren }): VNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const shown = element.current;
    shown?.showModal();
    return () => shown?.close();
  }, []);
  return (
    <dialog
      ref={element}
      class={look}
      aria-label={label}
      closedby="any"
      onCancel={closeDialog}
      onClose={({ currentTarget }) => currentTarget.isConnected && closeDialog()}
    >
      {children}
    </dialog>
  );
}

interface FormProps {
  title: string;
  /** The label of the submit button. */
  verb: string;
  danger?: boolean;
  ready?: boolean;
  /**
   * When this resolves, the dialog closes, unless another dialog has replaced it. If this rejects, the dialog shows the
   * error.
   */
  submit(fields: FormData): Promise<unknown>;
  children?: ComponentChildren;
}

export function FormDialog({ title, verb, danger, ready = true, submit, children }: FormProps): VNode {
  const [{ busy, error }, setProgress] = useState<{ busy?: boolean; error?: string }>({});
  const send = async (form: HTMLFormElement): Promise<void> => {
    const own = dialog.peek();
    setProgress({ busy: true });
    try {
      await submit(new FormData(form));
      if (dialog.peek() === own) closeDialog();
    } catch (failure) {
      setProgress({ error: messageOf(failure) });
    }
  };
  return (
    <Modal label={title}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!busy) void send(event.currentTarget);
        }}
      >
        <h2>{title}</h2>
        {children}
        <Failure error={error} />
        <div class="dialog-buttons">
          <Button onClick={closeDialog}>Not now</Button>
          <Control type="submit" look={danger ? 'danger' : 'primary'} disabled={!ready} aria-busy={busy}>
            {verb}
          </Control>
        </div>
      </form>
    </Modal>
  );
}
