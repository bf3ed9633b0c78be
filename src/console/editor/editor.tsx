// The editor is a plain text area with transparent text, over a highlighted drawing of the lines in view. So undo,
// selection and screen readers are the browser's own.
import type { RefObject, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Position } from '../../model/errors.ts';
import { tokensOf } from './highlight.ts';

/** As in editor.css. */
const LINE = 20;

export interface Diagnostic {
  tone: 'bad' | 'warn';
  message: string;
  position?: Position;
}

interface Props {
  area: RefObject<HTMLTextAreaElement | null>;
  text: string;
  diagnostics: Diagnostic[];
  onInput(text: string): void;
}

export function moveCaret(area: HTMLTextAreaElement, { line, column }: Position): void {
  const start = area.value.split('\n', line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  area.focus();
  area.setSelectionRange(start + column - 1, start + column - 1);
  area.scrollTop = line * LINE - area.clientHeight / 2;
}

/** Indents a new line like the line before it, or further after a key. */
function indent(event: KeyboardEvent): void {
  if (event.key !== 'Enter' || event.ctrlKey || event.metaKey || event.isComposing) return;
  const { value, selectionStart } = event.currentTarget as HTMLTextAreaElement;
  const line = value.slice(0, selectionStart).split('\n').at(-1) ?? '';
  const depth = (/^[ -]*/.exec(line)?.[0].length ?? 0) + (/:\s*\|?$/.test(line) ? 2 : 0);
  // execCommand is the only way to insert text that can be undone.
  if (document.execCommand('insertText', false, `\n${' '.repeat(depth)}`)) event.preventDefault();
}

export function Editor({ area, text, diagnostics, onInput }: Props): VNode {
  const [{ top, left }, setScroll] = useState({ top: 0, left: 0 });
  const lines = useMemo(() => text.split('\n'), [text]);
  const first = Math.max(0, Math.floor(top / LINE) - 1);
  const inView = lines.slice(first, first + Math.ceil(innerHeight / LINE) + 2);
  return (
    <div class="editor">
      <div class="drawing" aria-hidden="true" style={{ top: `${first * LINE - top}px`, '--scrolled': `${left}px` }}>
        {inView.map((line, index) => {
          const number = first + index + 1;
          const diagnostic = diagnostics.find(
            ({ position }) => position && Math.min(position.line, lines.length) === number,
          );
          return <Line key={number} number={number} text={line} diagnostic={diagnostic} />;
        })}
      </div>
      <textarea
        ref={area}
        aria-label="Blueprint"
        aria-invalid={diagnostics.some(({ tone }) => tone === 'bad')}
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

function Line({ number, text, diagnostic }: { number: number; text: string; diagnostic?: Diagnostic }): VNode {
  const column = (diagnostic?.position?.column ?? 1) - 1;
  const word = /^[^\s:,\]}]*/.exec(text.slice(column))?.[0] ?? '';
  return (
    <div class={`code-line ${diagnostic ? `diagnosed ${diagnostic.tone}` : ''}`}>
      <span class="number">{number}</span>
      <span class="code">
        {tokensOf(text).map(({ kind, text }) => (kind ? <span class={kind}>{text}</span> : text))}
        {diagnostic && (
          <span class="underline" style={{ left: `${column}ch`, width: `${Math.max(1, word.length)}ch` }} />
        )}
        {diagnostic && <span class="diagnostic">{diagnostic.message}</span>}
      </span>
    </div>
  );
}
