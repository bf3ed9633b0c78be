// Turns what happens in one deployment into events.
import type { FeedEvent } from '../../model/api/events.ts';
import type { Write } from '../../store/records.ts';
import type { Deployment } from '../deployment.ts';
import { publicOperation } from '../transitions/operation.ts';
import { recordOf } from '../views/records.ts';
import { headOf, machineStatus, unitStatus } from '../views/status.ts';

/** Changes come in bursts, and only the last of each thing need be told. */
const GATHER = 30;

/** Calls `publish` from now on, for as long as this controller has the deployment. */
export function tellChanges(deployment: Deployment, publish: (events: FeedEvent[]) => void): void {
  const { ledger, standing, world, signal, name } = deployment;
  /** What was last said of each thing that exists. */
  const told = new Map<string, string>();
  const written = new Map<string, Write>();
  let due = false;

  const isNews = (key: string, status: object | null): boolean => {
    const text = JSON.stringify(status);
    if (told.get(key) === text) return false;
    if (status) told.set(key, text);
    else told.delete(key);
    return true;
  };

  const flush = (): void => {
    due = false;
    if (signal.aborted) return;
    const { machines, units } = follower.take();
    const events: FeedEvent[] = [];
    const last: FeedEvent[] = [];
    const head = recordOf(ledger) ? headOf(deployment) : null;
    if (isNews('', head)) (head ? events : last).push({ kind: 'deployment', deployment: name, status: head });
    for (const machine of machines) {
      const record = ledger.get('machines', machine);
      const status = record ? machineStatus(deployment, record) : null;
      if (isNews(`machine ${machine}`, status)) events.push({ kind: 'machine', deployment: name, machine, status });
    }
    for (const unit of units) {
      const record = ledger.get('units', unit);
      const status = record ? unitStatus(deployment, record) : null;
      if (isNews(`unit ${unit}`, status)) events.push({ kind: 'unit', deployment: name, unit, status });
    }
    for (const { table, after } of written.values()) {
      if (table === 'tasks' && after)
        events.push({ kind: 'task', deployment: name, operation: after.operation, task: after.task });
      if (table !== 'operations' || !after) continue;
      // An operation is told of before its tasks, and its end after them.
      const event: FeedEvent = { kind: 'operation', deployment: name, operation: publicOperation(after) };
      if (after.state === 'running') events.unshift(event);
      else last.unshift(event);
    }
    written.clear();
    publish([...events, ...last]);
  };
  const soon = (): void => {
    if (!due) world.clock.after(GATHER, flush);
    due = true;
  };

  const follower = standing.follow(soon);
  ledger.subscribe({
    committed(writes) {
      for (const write of writes)
        if (write.table === 'operations' || write.table === 'tasks') written.set(`${write.table} ${write.id}`, write);
      soon();
    },
  });
}
