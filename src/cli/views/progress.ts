// Shows an operation's tasks as they change: a live line each on a terminal, and a new line each time elsewhere.
import { compareTasks, type Task } from '../../model/api/operation.ts';
import { coloursFor, elapsed, isTerminal, oneLine, paintState, tell } from '../output.ts';

export interface ProgressView {
  show(task: Task): void;
  close(): void;
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME = 80;
const MARKS = { done: '✓', failed: '✗', cancelled: '-' };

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
      // Those that came together are written together.
      if (lines.push(`${name}: ${oneLine(message)}`) === 1) setImmediate(flush);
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
    // When they do not all fit, those that are done give way.
    const urgency = ({ state }: Task): number => ['failed', 'running'].indexOf(state) >>> 0;
    const visible = all
      .sort((a, b) => urgency(a) - urgency(b))
      .slice(0, room)
      .sort(compareTasks);
    const width = Math.max(...visible.map(({ name }) => name.length));
    const rows = visible.map((task) => {
      const { name, state, message } = task;
      const mark =
        state === 'running'
          ? colours.cyan(SPINNER[Math.floor(Date.now() / FRAME) % SPINNER.length])
          : paintState(colours, state, MARKS[state]);
      const text = oneLine(message).slice(0, Math.max((process.stderr.columns || 80) - width - 14, 10));
      return `${mark} ${name.padEnd(width)}  ${colours.dim(elapsed(task).padStart(6))}  ${text}`;
    });
    const hidden = all.length - visible.length;
    const done = all.filter(({ state }) => state === 'done').length;
    lines.draw(
      [...rows, ...(hidden > 0 ? [`  and ${hidden} more; ${done} of ${all.length} are done`] : [])].join('\n'),
    );
  };
  const timer = setInterval(draw, FRAME);
  return {
    show: (task) => void tasks.set(task.name, task),
    close() {
      clearInterval(timer);
      draw();
      lines.done();
    },
  };
}
