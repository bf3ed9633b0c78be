import type { VNode } from 'preact';
import type { Position } from '../../model/errors.ts';
import { Button } from '../ui/button.tsx';
import { Notice } from '../ui/page.tsx';
import { capitalised, counted } from '../wording.ts';
import type { Remark } from './editor.tsx';

const MOST_SHOWN = 20;

export function Remarks({ remarks, show }: { remarks: Remark[]; show(position: Position): void }): VNode {
  return (
    <div class="notices" aria-live="polite">
      {remarks.slice(0, MOST_SHOWN).map(({ tone, message, position }, index) => (
        <Notice
          key={index}
          tone={tone}
          tools={position && <Button onClick={() => show(position)}>Line {position.line}</Button>}
        >
          {capitalised(message)}
        </Notice>
      ))}
      {remarks.length > MOST_SHOWN && <p class="muted">And {counted(remarks.length - MOST_SHOWN, 'other')}.</p>}
    </div>
  );
}
