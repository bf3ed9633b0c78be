import type { VNode } from 'preact';
import type { Position } from '../../model/errors.ts';
import { Button } from '../ui/button.tsx';
import { Notice } from '../ui/page.tsx';
import { capitalised, counted } from '../wording.ts';
import type { Diagnostic } from './editor.tsx';

const MAX_SHOWN = 20;

export function Diagnostics({
  diagnostics,
  show,
}: {
  diagnostics: Diagnostic[];
  show(position: Position): void;
}): VNode {
  return (
    <div class="notices" aria-live="polite">
      {diagnostics.slice(0, MAX_SHOWN).map(({ tone, message, position }, index) => (
        <Notice
          key={index}
          tone={tone}
          tools={position && <Button onClick={() => show(position)}>Line {position.line}</Button>}
        >
          {capitalised(message)}
        </Notice>
      ))}
      {diagnostics.length > MAX_SHOWN && <p class="muted">And {counted(diagnostics.length - MAX_SHOWN, 'other')}.</p>}
    </div>
  );
}
