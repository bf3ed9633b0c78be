import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { OperationTree, Task } from '../../model/api/operation.ts';
import { groupBy } from '../../model/util/collections.ts';
import { useOutput } from '../data/output.ts';
import { isOperator } from '../data/session.ts';
import type { Line } from '../data/tail.ts';
import { Filter } from '../ui/filter.tsx';
import { Icon } from '../ui/icon.tsx';
import { Empty, Section } from '../ui/page.tsx';
import { Rows } from '../ui/rows.tsx';
import { Mark, OUTCOME_TONES } from '../ui/state.tsx';
import { linesOf, Terminal } from '../ui/terminal.tsx';
import { Elapsed, now } from '../ui/time.tsx';
import { matcher, number } from '../wording.ts';
import { type TaskRow, taskRows } from './task-rows.ts';

export function TaskTree({ operation }: { operation: OperationTree }): VNode {
  const { id, kind, state, tasks } = operation;
  const query = useSignal('');
  const [chosen, setChosen] = useState<ReadonlyMap<string, boolean>>(new Map());
  // A job's stream ends by itself, after its last output. A viewer gets only the last lines, with the task.
  const [isJob] = useState(isOperator.value && state === 'running' && (kind === 'run' || kind === 'exec'));
  const { byUnit } = useOutput(isJob ? `/operations/${id}/events` : undefined);
  const outputOf = ({ name, state, message, output = [], children = [] }: Task): Line[] => {
    const heard = byUnit.get(name.slice('unit '.length)) ?? [];
    if (heard.length + output.length > 0) return heard.length >= output.length ? heard : linesOf(output);
    // A failed task's message is shown as output, since its row may be too short for the message.
    return state === 'failed' && children.length === 0 ? linesOf(message.split('\n')) : [];
  };

  const matches = matcher(query.value);
  const shown = query.value ? tasks.filter((task) => matches(task.name, task.state, task.message)) : tasks;
  const note = [...groupBy(tasks, (task) => task.state)].map(([outcome, all]) => `${number(all.length)} ${outcome}`);
  const noTasks = state === 'running' ? 'No task has begun' : 'There was nothing to do';
  const toggle = ({ key }: TaskRow, open: boolean): void => setChosen(new Map(chosen).set(key, open));
  return (
    <Section title="Tasks" note={note.sort().join(', ')} tools={<Filter label="Filter tasks" query={query} />}>
      {shown.length === 0 ? (
        <Empty title={query.value ? 'No task matches' : noTasks} />
      ) : (
        <div class="card tasks">
          <Rows rows={taskRows(shown, { chosen, outputOf })} keyOf={({ key }) => key} heightOf={({ height }) => height}>
            {(row) =>
              row.kind === 'task' ? (
                <TaskLine row={row} whole={operation} toggle={toggle} />
              ) : (
                <div class="task-output" style={{ '--depth': row.depth }}>
                  <Terminal label={`Output of ${row.task.name}`} lines={row.lines} />
                </div>
              )
            }
          </Rows>
        </div>
      )}
    </Section>
  );
}

type Span = Pick<Task, 'startedAt' | 'endedAt'>;

interface LineProps {
  row: TaskRow & { kind: 'task' };
  whole: Span;
  toggle(row: TaskRow, open: boolean): void;
}

function TaskLine({ row, whole, toggle }: LineProps): VNode {
  const { task, depth, open } = row;
  const look = { class: `task ${depth === 0 ? 'top' : ''}`, style: { '--depth': depth } };
  const content = (
    <>
      <span class="task-name" title={`${task.name}: ${task.message}`}>
        <span class="twisty">{open !== undefined && <Icon name="next" />}</span>
        <Mark tone={OUTCOME_TONES[task.state]} label={task.state} />
        <span>
          <strong>{task.name}</strong> <span class="muted">{task.message}</span>
        </span>
      </span>
      <Timeline task={task} whole={whole} />
      <Elapsed of={task} />
    </>
  );
  return open === undefined ? (
    <div {...look}>{content}</div>
  ) : (
    <button type="button" {...look} aria-expanded={open} onClick={() => toggle(row, !open)}>
      {content}
    </button>
  );
}

/** When a task ran, within the time of its operation. */
function Timeline({ task, whole }: { task: Task; whole: Span }): VNode {
  const end = whole.endedAt ?? Math.max(now.value, task.endedAt ?? task.startedAt);
  // A step's times are its machine's, whose clock may differ.
  const share = (time: number): number =>
    Math.min(1, Math.max(0, (time - whole.startedAt) / (end - whole.startedAt || 1)));
  const [from, to] = [share(task.startedAt), share(task.endedAt ?? end)];
  return (
    <span class="timeline">
      <span class={OUTCOME_TONES[task.state]} style={{ left: `${from * 100}%`, width: `${(to - from) * 100}%` }} />
    </span>
  );
}
