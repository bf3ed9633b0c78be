import type { ComponentChildren, VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { useSlice } from './viewport.ts';

interface Props<Row> {
  rows: readonly Row[];
  keyOf(row: Row): string;
  heightOf(row: Row): number;
  children(row: Row): ComponentChildren;
}

/** Rows of any height, of which only those in view are drawn. */
export function Rows<Row>({ rows, keyOf, heightOf, children }: Props<Row>): VNode {
  const list = useRef<HTMLDivElement>(null);
  const { first, end, before, after } = useSlice(list, rows.length, (index) => heightOf(rows[index] as Row));
  return (
    <div ref={list} class="rows" style={{ paddingTop: `${before}px`, paddingBottom: `${after}px` }}>
      {rows.slice(first, end).map((row) => (
        <div key={keyOf(row)} style={{ height: `${heightOf(row)}px` }}>
          {children(row)}
        </div>
      ))}
    </div>
  );
}
