// Shows an operation's tasks as they change: a live line each on a terminal, and a new line each time elsewhere.
import { compareTasks, type Task } from '../../model/api/operation.ts';
import { coloursFor, elapsed, isTerminal, oneLine, paintState, tell } from '../output.ts';

export interface ProgressView {
  show(task: Task): void;
  close(): void;
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 80;
const MARKS = { done: '✓', failed: '✗', cancelled: '-' };
/** When the tasks do not all fit on the terminal, those with the lowest numbers are shown. */
const PRIORITY = { failed: 0, running: 1, done: 2, cancelled: 2 };

export function progressView(): Promise<ProgressView> | ProgressView {
  return isTerminal(process.stderr) ? liveView() : plainView();
}

function plainView(): ProgressView {
  const shown = new Map<string, string>();
  const lines: string[] = [];
  const flush = (): void => {
    if (lines.length > 0) tell(lines.splice(0).join('\n'));
  };
  return {
    show({ name, message }) {
      if (shown.get(name) === message) return;
      shown.set(name, message);
      // Lines that arrive together are written together.
      if (lines.length === 0) setImmediate(flush);
      lines.push(`${name}: ${oneLine(message)}`);
    },
    close: flush,
  };
}

async function liveView(): Promise<ProgressView> {
  const lines = (await import('./live-lines.ts')).liveLines(process.stderr);
  const colours = coloursFor(process.stderr);
  const tasks = new Map<string, Task>();

  const draw = (): void => {
    if (tasks.size === 0) return;
    const room = Math.max((process.stderr.rows || 24) - 3, 1);
    const all = [...tasks.values()];
    const visible = all
      .sort((a, b) => PRIORITY[a.state] - PRIORITY[b.state])
      .slice(0, room)
      .sort(compareTasks);
    const width = Math.max(...visible.map(({ name }) => name.length));
    const rows = visible.map((task) => {
      const { name, state, message } = task;
      const mark =
        state === 'running'
          ? colours.cyan(SPINNER[Math.floor(Date.now() / FRAME_MS) % SPINNER.length])
          : paintState(colours, state, MARKS[state]);
      const text = oneLine(message).slice(0, Math.max((process.stderr.columns || 80) - width - 14, 10));
      return `${mark} ${name.padEnd(width)}  ${colours.dim(elapsed(task).padStart(6))}  ${text}`;
    });
    const hidden = all.length - visible.length;
    const done = all.filter(({ state }) => state === 'done').length;
    if (hidden > 0) rows.push(`  and ${hidden} more; ${done} of ${all.length} are done`);
    lines.draw(rows.join('\n'));
  };
  const timer = setInterval(draw, FRAME_MS);
  return {
    show: (task) => void tasks.set(task.name, task),
    close() {
      clearInterval(timer);
      draw();
      lines.done();
    },
  };
}
