// Starts the rules and reconcilers of one deployment. The parts never import each other, and are joined only here.
import { connectAgent } from './agents/connect.ts';
import { drainReconciler } from './agents/drain.ts';
import { readMetrics } from './agents/inspect.ts';
import type { Jobs } from './agents/jobs.ts';
import { unitReconciler } from './agents/unit-reconciler.ts';
import { watchReconciler } from './agents/watch.ts';
import type { Context } from './engine/context.ts';
import { type Rule, startReconciler, startRules } from './engine/reconciler.ts';
import { operationsRule } from './operations/rule.ts';
import { healingReconciler } from './policies/healing.ts';
import { lostEndpointsReconciler } from './policies/lost-endpoints.ts';
import { scalingReconciler } from './policies/scaling.ts';
import { networkReconciler } from './provisioning/machine/network.ts';
import { machineReconciler } from './provisioning/machine/reconciler.ts';
import { tombstoneReconciler } from './provisioning/tombstones.ts';
import { concludeRollout } from './rollouts/evaluate.ts';
import { advanceRollouts } from './rollouts/rule.ts';
import { deploymentOf } from './views/records.ts';

const reconcileDrivers: Rule = ({ env }, tx) => {
  if (deploymentOf(tx)?.destroying !== false) return;
  for (const driver of env.drivers.all) driver.reconcile?.(tx, () => env.random(16));
};

/** Returns the function to call when the deployment's credentials have changed. */
export function startParts(context: Context, jobs: Jobs): () => void {
  const { state } = context;
  const followOperations = operationsRule(state, (id) => jobs.isRunning(id));
  startRules(context, [advanceRollouts, reconcileDrivers, concludeRollout, followOperations]);

  const callingProviders = [
    startReconciler(
      context,
      machineReconciler(context, (target) => connectAgent(context, jobs, target)),
    ),
    startReconciler(context, networkReconciler(context)),
    startReconciler(context, tombstoneReconciler(context)),
  ];
  const queues = [
    ...callingProviders,
    startReconciler(context, unitReconciler(context)),
    startReconciler(context, drainReconciler(context)),
    startReconciler(context, watchReconciler(context)),
    startReconciler(context, lostEndpointsReconciler(context)),
    startReconciler(context, healingReconciler(context)),
    startReconciler(
      context,
      scalingReconciler(context, (units) => readMetrics(context, units)),
    ),
  ];

  // A new operation waits for each failing step to be tried again, so none of them need wait out its back-off.
  state.subscribe({
    committed(writes) {
      const isNewOperation = writes.some(
        ({ table, before, after }) => table === 'operations' && !before && after?.scope,
      );
      if (isNewOperation) for (const queue of queues) queue.retryFailing();
    },
  });
  // New credentials may be what a provider's calls have been lacking.
  return () => {
    for (const queue of callingProviders) queue.retryAll();
  };
}
