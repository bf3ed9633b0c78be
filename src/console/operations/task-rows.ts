// Flattens a tree of tasks into its visible rows, each with a height that is known without drawing it.
import type { Task } from '../../model/api/operation.ts';
import type { Line } from '../data/tail.ts';

export type TaskRow = { key: string; depth: number; task: Task; height: number } & (
  | { kind: 'task'; open?: boolean }
  | { kind: 'output'; lines: Line[] }
);

/** These match operations.css. */
const HEIGHTS = { task: 36, step: 28, line: 18, frame: 38 };
const MAX_LINES = 16;
/** With more tasks than this, only failed tasks start open. */
const MAX_OPEN_TASKS = 8;

interface Options {
  /** Whether the user has opened or closed a row, by the row's key. */
  chosen: ReadonlyMap<string, boolean>;
  outputOf(task: Task): Line[];
}

export function taskRows(tasks: Task[], { chosen, outputOf }: Options): TaskRow[] {
  const rows: TaskRow[] = [];
  const add = (task: Task, key: string, depth: number): void => {
    const { children = [], state } = task;
    const lines = outputOf(task);
    const usual = state === 'failed' || (depth === 0 && tasks.length <= MAX_OPEN_TASKS);
    const open = children.length + lines.length > 0 ? (chosen.get(key) ?? usual) : undefined;
    rows.push({ kind: 'task', key, depth, task, open, height: depth === 0 ? HEIGHTS.task : HEIGHTS.step });
    if (!open) return;
    const seen = new Map<string, number>();
    for (const child of children) {
      // A step may run twice, so its key includes a count.
      seen.set(child.name, (seen.get(child.name) ?? 0) + 1);
      add(child, `${key}\n${child.name}\n${seen.get(child.name)}`, depth + 1);
    }
    // A failed task repeats the output of the step that failed.
    if (lines.length === 0 || children.some((child) => child.state === 'failed' && child.output?.length)) return;
    const height = HEIGHTS.frame + HEIGHTS.line * Math.min(lines.length, MAX_LINES);
    rows.push({ kind: 'output', key: `${key}\n`, depth: depth + 1, task, lines, height });
  };
  for (const task of tasks) add(task, task.name, 0);
  return rows;
}
