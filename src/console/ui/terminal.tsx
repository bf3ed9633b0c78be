import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Line, plain } from '../data/tail.ts';

export function linesOf(texts: string[]): Line[] {
  return texts.map((text, number) => ({ number, text: plain(text) }));
}

/** Shows output, and follows its last line unless the user has scrolled up. */
export function Terminal({ label, lines, hint }: { label: string; lines: Line[]; hint?: string }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current && box.current) box.current.scrollTop = box.current.scrollHeight;
  }, [lines]);
  return (
    <div
      ref={box}
      class="terminal"
      role="log"
      aria-live="off"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
        follows.current = scrollHeight - scrollTop - clientHeight < 24;
      }}
    >
      {lines.map(({ number, text }) => (
        <div key={number}>{text}</div>
      ))}
      {lines.length === 0 && <div class="muted">{hint}</div>}
    </div>
  );
}
