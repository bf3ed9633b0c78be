// Ends a unit's watch once its service has stayed ready for `stable-for`.
import { filterIndex } from '../../store/state/indexes.ts';
import type { Context } from '../engine/context.ts';
import type { Reconciler, Wait } from '../engine/reconciler.ts';
import { markStable } from '../transitions/unit.ts';
import type { State } from '../views/state.ts';
import { isWatched } from '../views/unit/lifecycle.ts';

export type WatchAction = { kind: 'confirm'; deadline: number };

export function nextWatchAction(state: State, name: string, now: number): WatchAction | Wait | undefined {
  const unit = state.get('units', name);
  const deadline = unit && isWatched(unit) ? unit.watch?.deadline : undefined;
  if (!unit || deadline === undefined) return undefined;
  // The connection is read before the time. The clock is not tracked, so a later read would not be watched.
  const { agents } = state;
  if (!agents.isConnected(unit.machine) || agents.unrecorded.get(unit.machine)) return undefined;
  return now < deadline ? { kind: 'wait', until: deadline } : { kind: 'confirm', deadline };
}

export function watchReconciler({ state }: Context): Reconciler<WatchAction> {
  return {
    name: 'watch',
    records: filterIndex('units', isWatched),
    next: nextWatchAction,
    async run({ deadline }, name) {
      const rpc = state.agents.get(state.get('units', name)?.machine ?? '')?.rpc;
      if (!rpc?.isOpen) return;
      // A host that has frozen reports no crash, so silence proves nothing until the agent has answered.
      await rpc.call('ping');
      await state.update((tx) => markStable(tx, name, deadline));
    },
  };
}
