// The event stream. An event carries the current state of its subject, so a duplicate event does no harm.
import type { Operation, Task } from './operation.ts';
import type { MachineStatus, Status, UnitStatus } from './status.ts';

export type StatusHead = Omit<Status, 'machines' | 'applications'> & { applications: string[] };

/** A change in one deployment. A `status` of null means that the deployment, machine or unit has been removed. */
export type FeedEvent = { deployment: string } & (
  | { kind: 'deployment'; status: StatusHead | null }
  | { kind: 'machine'; machine: string; status: Omit<MachineStatus, 'containers'> | null }
  | { kind: 'unit'; unit: string; status: Omit<UnitStatus, 'metrics'> | null }
  | { kind: 'operation'; operation: Operation }
  | { kind: 'task'; operation: string; task: Task }
);

/** After `reset`, events have been missed, so what a client shows must be fetched anew. */
export type StreamEvent = FeedEvent | { kind: 'reset' } | { kind: 'ping' };
