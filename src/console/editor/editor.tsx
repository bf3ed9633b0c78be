// A plain text area, with its own text unseen, over a drawing of the lines in view. So undo, selection and screen
// readers are the browser's own.
import type { RefObject, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Position } from '../../model/errors.ts';
import { tokensOf } from './highlight.ts';

/** As in editor.css. */
const LINE = 20;

export interface Remark {
  tone: 'bad' | 'warn';
  message: string;
  position?: Position;
}

interface Props {
  area: RefObject<HTMLTextAreaElement | null>;
  text: string;
  remarks: Remark[];
  onInput(text: string): void;
}

export function moveCaret(area: HTMLTextAreaElement, { line, column }: Position): void {
  const start = area.value.split('\n', line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  area.focus();
  area.setSelectionRange(start + column - 1, start + column - 1);
  area.scrollTop = line * LINE - area.clientHeight / 2;
}

/** A new line begins where the last one did, or further in after a key. */
function indent(event: KeyboardEvent): void {
  if (event.key !== 'Enter' || event.ctrlKey || event.metaKey || event.isComposing) return;
  const { value, selectionStart } = event.currentTarget as HTMLTextAreaElement;
  const line = value.slice(0, selectionStart).split('\n').at(-1) ?? '';
  const depth = (/^[ -]*/.exec(line)?.[0].length ?? 0) + (/:\s*\|?$/.test(line) ? 2 : 0);
  // The only way to insert text that can be undone.
  if (document.execCommand('insertText', false, `\n${' '.repeat(depth)}`)) event.preventDefault();
}

export function Editor({ area, text, remarks, onInput }: Props): VNode {
  const [{ top, left }, setScroll] = useState({ top: 0, left: 0 });
  const lines = useMemo(() => text.split('\n'), [text]);
  const first = Math.max(0, Math.floor(top / LINE) - 1);
  const inView = lines.slice(first, first + Math.ceil(innerHeight / LINE) + 2);
  return (
    <div class="editor">
      <div class="drawing" aria-hidden="true" style={{ top: `${first * LINE - top}px`, '--scrolled': `${left}px` }}>
        {inView.map((line, index) => {
          const number = first + index + 1;
          const remark = remarks.find(({ position }) => position && Math.min(position.line, lines.length) === number);
          return <Line key={number} number={number} text={line} remark={remark} />;
        })}
      </div>
      <textarea
        ref={area}
        aria-label="Blueprint"
        aria-invalid={remarks.some(({ tone }) => tone === 'bad')}
        placeholder="Paste a blueprint or a bundle here"
        wrap="off"
        spellcheck={false}
        autocapitalize="off"
        value={text}
        onKeyDown={indent}
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
        onScroll={({ currentTarget }) => setScroll({ top: currentTarget.scrollTop, left: currentTarget.scrollLeft })}
      />
    </div>
  );
}

function Line({ number, text, remark }: { number: number; text: string; remark?: Remark }): VNode {
  const column = (remark?.position?.column ?? 1) - 1;
  const word = /^[^\s:,\]}]*/.exec(text.slice(column))?.[0] ?? '';
  return (
    <div class={`code-line ${remark ? `remarked ${remark.tone}` : ''}`}>
      <span class="number">{number}</span>
      <span class="code">
        {tokensOf(text).map(({ kind, text }) => (kind ? <span class={kind}>{text}</span> : text))}
        {remark && <span class="underline" style={{ left: `${column}ch`, width: `${Math.max(1, word.length)}ch` }} />}
        {remark && <span class="remark">{remark.message}</span>}
      </span>
    </div>
  );
}
