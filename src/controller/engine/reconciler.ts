// The two shapes of the controller's work: rules, which only decide, and reconcilers, which also act.
import { same } from '../../model/value.ts';
import type { Table } from '../../store/records.ts';
import type { TableIndex } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { State } from '../views/state.ts';
import type { Context } from './context.ts';
import { backOff, WorkQueue } from './work-queue.ts';

/** A decision with no I/O. It reads the committed `state`, and writes to `tx`. */
export type Rule = (state: State, tx: Transaction) => void;

/** Nothing is to be done before this time, unless the state changes. */
export interface Wait {
  kind: 'wait';
  until: number;
}

/** Work that needs I/O, for each record of a table. */
export interface Reconciler<Action extends { kind: string }> {
  /** For the log. */
  name: string;
  /** The records that it looks after. An index spares the memory of watching those that can have no work. */
  records: Table | TableIndex<Table>;
  /** What is to be done for this record now. It is pure, and is evaluated again whenever something it read changes. */
  next(state: State, id: string, now: number): Action | Wait | undefined;
  /**
   * Does it. Runs for one record never overlap, and a rejection is retried with back-off. An action that is meant to be
   * repeated resolves to the delay before that.
   */
  run(action: Action, id: string): Promise<number | undefined> | Promise<void>;
}

function isWait(next: { kind: string }): next is Wait {
  return next.kind === 'wait';
}

/**
 * Runs a record's action whenever `next` changes. Recording a failure does not change what is to be done, so it does
 * not cut the back-off short.
 */
export function startReconciler<Action extends { kind: string }>(
  { state, env, signal }: Context,
  reconciler: Reconciler<Action>,
): WorkQueue {
  const next = (id: string): Action | Wait | undefined => reconciler.next(state, id, env.clock.now());
  const queue = new WorkQueue({ deployment: state.name, reconciler: reconciler.name }, env, signal, async (id) => {
    const action = next(id);
    if (!action) return undefined;
    if (isWait(action)) return action.until - env.clock.now();
    const delay = await reconciler.run(action, id);
    if (typeof delay === 'number') return delay;
    // An action that is still due brings no change to enqueue it again, so it is repeated after a pause.
    return same(next(id), action) ? backOff(0) : undefined;
  });
  const nextOrError = (id: string): object | undefined => {
    try {
      return next(id);
    } catch {
      // The queue evaluates `next` again, and logs the error.
      return { kind: 'error' };
    }
  };
  state.watchEach(reconciler.records, nextOrError, (id, action) => {
    if (action || queue.has(id)) queue.enqueue(id);
  });
  return queue;
}

/** After every change, runs all rules in their order. They share one transaction, so no rule sees a half-made step. */
export function startRules({ state, env, signal }: Context, rules: Rule[]): void {
  const queue = new WorkQueue({ deployment: state.name, reconciler: 'rules' }, env, signal, async () => {
    await state.updateFirst((tx) => {
      for (const rule of rules) rule(state, tx);
    });
    return undefined;
  });
  state.onChange(() => queue.enqueue(state.name));
  queue.enqueue(state.name);
}
