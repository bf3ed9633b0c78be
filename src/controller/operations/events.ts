// Turns the changes of one deployment into events for the feed.
import type { FeedEvent, StatusHead } from '../../model/api/events.ts';
import { same } from '../../model/value.ts';
import type { Write } from '../../store/records.ts';
import type { Context } from '../engine/context.ts';
import { publicOperation } from '../views/operations.ts';
import { deploymentOf } from '../views/records.ts';
import { machineStatus, statusHead, unitStatus } from '../views/status.ts';

/** Changes come in bursts, and only the last state of each thing in a burst is published. */
const BURST_MS = 30;

/** Calls `publish` from now on, for as long as this controller has the deployment. */
export function publishChanges({ state, env, signal }: Context, publish: (events: FeedEvent[]) => void): void {
  const deployment = state.name;
  /** The latest event of each machine and unit, and the latest write of each operation and task. */
  const statuses = new Map<string, FeedEvent>();
  const writes = new Map<string, Write>();
  let lastHead: StatusHead | null | undefined;
  let isScheduled = false;

  const flush = (): void => {
    isScheduled = false;
    if (signal.aborted) return;
    const head = deploymentOf(state) ? statusHead(state) : null;
    const headEvents: FeedEvent[] = same(head, lastHead) ? [] : [{ kind: 'deployment', deployment, status: head }];
    lastHead = head;
    // A deployment or an operation is published before its parts, and its end after them.
    const { running, tasks, ended } = operationEvents(deployment, writes.values());
    const events = head
      ? [...running, ...headEvents, ...statuses.values(), ...tasks, ...ended]
      : [...running, ...statuses.values(), ...tasks, ...ended, ...headEvents];
    statuses.clear();
    writes.clear();
    if (events.length > 0) publish(events);
  };

  state.watchEach(
    'machines',
    (id) => {
      const summary = state.machines.get(id);
      return summary && machineStatus(state, summary);
    },
    (machine, status) =>
      statuses.set(`machine ${machine}`, { kind: 'machine', deployment, machine, status: status ?? null }),
  );
  state.watchEach(
    'units',
    (id) => {
      const summary = state.units.get(id);
      return summary && unitStatus(state, summary);
    },
    (unit, status) => statuses.set(`unit ${unit}`, { kind: 'unit', deployment, unit, status: status ?? null }),
  );
  // A reader fetches the present status by itself, so only later changes are events.
  statuses.clear();

  state.subscribe({
    committed(committed) {
      for (const write of committed) {
        if (write.table === 'operations' || write.table === 'tasks') writes.set(`${write.table} ${write.id}`, write);
      }
    },
  });
  state.onChange(() => {
    if (!isScheduled) env.clock.after(BURST_MS, flush);
    isScheduled = true;
  });
}

function operationEvents(
  deployment: string,
  writes: Iterable<Write>,
): Record<'running' | 'tasks' | 'ended', FeedEvent[]> {
  const running: FeedEvent[] = [];
  const tasks: FeedEvent[] = [];
  const ended: FeedEvent[] = [];
  for (const { table, after } of writes) {
    if (table === 'tasks' && after)
      tasks.push({ kind: 'task', deployment, operation: after.operation, task: after.task });
    if (table !== 'operations' || !after) continue;
    const event: FeedEvent = { kind: 'operation', deployment, operation: publicOperation(after) };
    if (after.state === 'running') running.push(event);
    else ended.push(event);
  }
  return { running, tasks, ended };
}
