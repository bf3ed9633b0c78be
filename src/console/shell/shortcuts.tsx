import { useEffect } from 'preact/hooks';
import { dialog, openDialog } from '../ui/dialog.tsx';
import { Palette } from './palette.tsx';

function onKey(event: KeyboardEvent): void {
  if (dialog.peek()) return;
  const typing = event.target instanceof Element && event.target.matches('input, textarea');
  const held = event.ctrlKey || event.metaKey;
  const wantsFilter = event.key === '/' && !typing && !held;
  if (!wantsFilter && !(event.key === 'k' && held)) return;
  event.preventDefault();
  const filter = wantsFilter && document.querySelector<HTMLElement>('.filter input');
  if (filter) filter.focus();
  else openDialog(<Palette />);
}

/** Ctrl-K opens the palette. A slash goes to the view's filter, or to the palette where there is none. */
export function useShortcuts(): void {
  useEffect(() => {
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}
