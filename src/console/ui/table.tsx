import type { ComponentChildren, VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { useSlice } from './viewport.ts';

export interface Column<Row> {
  title: string;
  /** The width in pixels, or as a share of the table. Columns with no width share what is left. */
  width?: number | `${number}%`;
  /** The column is left out on a narrow screen. */
  minor?: boolean;
  align?: 'end';
  cell(row: Row): ComponentChildren;
}

interface Props<Row> {
  label: string;
  rows: readonly Row[];
  columns: Column<Row>[];
  keyOf(row: Row): string;
  rowHeight?: number;
}

/** Only the rows in view are drawn. A link with the class `row-link` makes its whole row a target. */
export function Table<Row>({ label, rows, columns, keyOf, rowHeight = 40 }: Props<Row>): VNode {
  const list = useRef<HTMLDivElement>(null);
  const { first, end, before, after } = useSlice(list, rows.length, () => rowHeight);
  const classOf = ({ minor, align }: Column<Row>): string => `${minor ? 'minor' : ''} ${align ?? ''}`;
  return (
    <div ref={list} class="card rows" style={{ paddingTop: `${before}px`, paddingBottom: `${after}px` }}>
      <table aria-label={label} aria-rowcount={rows.length + 1}>
        <thead>
          <tr aria-rowindex={1}>
            {columns.map((column) => (
              <th
                key={column.title}
                class={classOf(column)}
                style={{ width: typeof column.width === 'number' ? `${column.width}px` : column.width }}
              >
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(first, end).map((row, index) => (
            <tr key={keyOf(row)} aria-rowindex={first + index + 2} style={{ height: `${rowHeight}px` }}>
              {columns.map((column) => (
                <td key={column.title} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Text that may be too long for its cell. */
export function Clipped({ text }: { text: string | undefined }): VNode {
  return (
    <span class="muted" title={text}>
      {text}
    </span>
  );
}
