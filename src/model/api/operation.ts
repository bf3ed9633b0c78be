// What `operations --json` prints. Times are in milliseconds since 1970.
import { compareIds } from '../names.ts';

export type Outcome = 'running' | 'done' | 'failed' | 'cancelled';

/** What one machine or unit did for an operation. Its children are the steps. */
export interface Task {
  name: string;
  state: Outcome;
  message: string;
  startedAt: number;
  endedAt?: number;
  /** The last lines that the task printed. */
  output?: string[];
  children?: Task[];
}

export interface Operation {
  id: string;
  deployment: string;
  /**
   * The command that started the operation. billet itself starts `recover`, `repair`, `run`, `heal`, `scale`,
   * `catch-up`, and the `rollback` of a failed rollout.
   */
  kind: string;
  summary: string;
  /** The caller: a token's name, or `USER@HOST`. Absent for an operation that billet started itself. */
  by?: string;
  state: Outcome;
  message: string;
  warnings: string[];
  /** The last lines printed by the step whose failure was rolled back. */
  output?: string[];
  startedAt: number;
  endedAt?: number;
}

export interface OperationTree extends Operation {
  tasks: Task[];
}

/** One line of the stream that follows an operation. It opens with every task so far. */
export type OperationEvent =
  | { kind: 'task'; task: Task }
  | { kind: 'output'; unit: string; stream: 'stdout' | 'stderr'; text: string }
  | { kind: 'end'; operation: Operation }
  /** The controller is stopping on request, with the operation still running. */
  | { kind: 'closing' };

/** A unit may have thousands of resources. Its task keeps the latest steps; its log has them all. */
export const MAX_STEPS = 100;

/** Sorts machines before units, and each by number. */
export function compareTasks(a: Task, b: Task): number {
  return compareIds(a.name.replace(' ', '/'), b.name.replace(' ', '/'));
}

/** Takes an operation's events. The next is sent once it has resolved. */
export type OperationReader = (event: OperationEvent) => Promise<void>;
