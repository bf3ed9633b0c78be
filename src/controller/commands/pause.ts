// `pause` and `resume`. While a deployment is paused its services are kept running, and everything else waits.
import type { Started } from '../../model/api/requests.ts';
import { messageOf } from '../../model/errors.ts';
import type { AvailableHosts } from '../../planner/allocate.ts';
import type { OperationRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { sleep } from '../env.ts';
import { endOperation, openOperation } from '../transitions/operation.ts';
import { resumeRollout } from '../transitions/rollout/record.ts';
import { excusedFrom, responsibilityInRollout } from '../views/failures.ts';
import { blueprintAt, changeableDeployment, pauseOf } from '../views/records.ts';
import { rolloutOf } from '../views/rollout.ts';
import { awaitingPromotion } from '../views/rollout-progress.ts';
import type { State } from '../views/state.ts';
import { desiredOf } from '../views/unit/assignment.ts';
import { confirmationFor } from './confirmation.ts';
import { refuseOutage } from './outage.ts';
import { hostsForDeploy, planFor } from './planning.ts';
import { applyRevision, retryFailures } from './submit.ts';

const AGENT_TIMEOUT_MS = 5000;
const POLL_INTERVAL_MS = 10;

/** Resolves once the agents that can be reached have stopped repairing drift, so that a person may start work. */
export async function pause({ state, env }: Context, by?: string): Promise<void> {
  await state.update((tx) => {
    if (changeableDeployment(tx).paused) return;
    tx.patch('deployments', tx.name, { paused: true });
    endOperation(tx, env, openOperation(tx, env, { kind: 'pause', summary: 'pause', by }), 'done', '');
  });
  const deadline = env.clock.now() + AGENT_TIMEOUT_MS;
  while (isAnyAgentUnaware(state) && env.clock.now() < deadline) await sleep(env.clock, POLL_INTERVAL_MS);
}

function isAnyAgentUnaware(state: State): boolean {
  return state
    .all('units')
    .some(
      ({ id, machine, report }) =>
        state.agents.isConnected(machine) && desiredOf(state, id).assignment?.paused && !report?.paused,
    );
}

export async function resume(context: Context, by?: string): Promise<Started> {
  const { state, env } = context;
  const queued = state.find('operations', (operation) => operation.queued)?.queued;
  const hosts = queued ? await hostsForDeploy(context, blueprintAt(state, queued.revision), queued.options) : {};
  return state.update((tx) => {
    const { paused, rollout } = changeableDeployment(tx);
    const warnings = pauseOf(tx) ? [] : [`${tx.name} was not paused`];
    if (pauseOf(tx)) retryFailures(tx);
    tx.patch('deployments', tx.name, { paused: undefined, lastDeployFailed: false });
    for (const operation of tx.all('operations')) {
      if (operation.state === 'running') applyQueued(state, tx, operation, hosts);
    }
    const operation = openOperation(tx, env, { kind: 'resume', summary: 'resume', scope: 'all', by });
    // Ending a pause for maintenance must not promote canaries as well.
    const keepsCanaries = paused && rollout?.state === 'canary';
    if (rolloutOf(tx)?.message !== undefined && !keepsCanaries) {
      resumeRollout(state, tx, operation, rollout?.state === 'canary' ? awaitingPromotion(state) : []);
      refuseOutage(tx, env);
    }
    tx.patch('operations', operation, { excused: excusedFrom(state, responsibilityInRollout(tx)) });
    return { operation, changes: [], warnings };
  });
}

/** Plans a queued deploy anew, since units may have been added or removed by hand meanwhile. */
function applyQueued(state: State, tx: Transaction, { id, queued }: OperationRecord, hosts: AvailableHosts): void {
  if (!queued) return;
  const { revision, options } = queued;
  try {
    tx.savepoint((inner) => {
      const plan = planFor(inner, blueprintAt(inner, revision), options, hosts);
      if (confirmationFor(plan.changes, options))
        throw new Error('it would now remove something else than was approved; deploy again');
      applyRevision(state, inner, id, queued, { plan, hosts });
    });
  } catch (error) {
    endOperation(tx, state.env, id, 'failed', messageOf(error));
  }
}
