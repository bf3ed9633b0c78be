// What the views show: how each is fetched, and how events change it.

import { compareTasks, type Operation, type OperationTree } from '../../model/api/operation.ts';
import type { DeploymentSummary, Status } from '../../model/api/status.ts';
import { isBilletError } from '../../model/errors.ts';
import { deploymentPath, get } from './api.ts';
import { applyEvents, type DeploymentView, deploymentViewOf } from './deployment-view.ts';
import type { Source } from './live.ts';

function nullIfMissing(error: unknown): null {
  if (isBilletError(error) && error.code === 'not-found') return null;
  throw error;
}

export const deploymentList: Source<DeploymentSummary[]> = {
  key: 'deployments',
  load: () => get('/deployments'),
  apply(list, events) {
    const updates = events.filter((event) => event.kind === 'deployment');
    if (updates.length === 0) return list;
    const states = new Map(list.map(({ name, state }) => [name, state]));
    for (const { deployment, status } of updates) {
      if (status) states.set(deployment, status.state);
      else states.delete(deployment);
    }
    return [...states].map(([name, state]) => ({ name, state })).sort((a, b) => (a.name < b.name ? -1 : 1));
  },
};

export function deploymentSource(name: string): Source<DeploymentView> {
  return {
    key: `deployment ${name}`,
    load: () =>
      get<Status>(`${deploymentPath(name)}?metrics=false`)
        .catch(nullIfMissing)
        .then(deploymentViewOf),
    apply: (view, events) => applyEvents(name, view, events),
  };
}

function newestFirst(operations: Iterable<Operation>): Operation[] {
  return [...operations].sort((a, b) => b.startedAt - a.startedAt);
}

/** The operations of one deployment, or of all. */
export function operationList(deployment?: string): Source<Operation[]> {
  const query = deployment ? `?deployment=${encodeURIComponent(deployment)}` : '';
  return {
    key: `operations${query}`,
    load: async () => newestFirst((await get<Operation[]>(`/operations${query}`).catch(nullIfMissing)) ?? []),
    apply(list, events) {
      const updates = events
        .filter((event) => event.kind === 'operation')
        .filter((event) => !deployment || event.deployment === deployment)
        .map(({ operation }) => operation);
      return updates.length > 0
        ? newestFirst(new Map([...list, ...updates].map((one) => [one.id, one])).values())
        : list;
    },
  };
}

/** An operation with its tasks, or null if there is no such operation. */
export function operationTree(id: string): Source<OperationTree | null> {
  return {
    key: `operation ${id}`,
    load: () => get<OperationTree>(`/operations/${encodeURIComponent(id)}`).catch(nullIfMissing),
    apply(tree, events) {
      const changed = events
        .filter((event) => event.kind === 'task')
        .filter(({ operation }) => operation === id)
        .map(({ task }) => task);
      const latest = events.filter((event) => event.kind === 'operation').findLast((one) => one.operation.id === id);
      if (!tree || (changed.length === 0 && !latest)) return tree;
      const tasks = [...new Map([...tree.tasks, ...changed].map((task) => [task.name, task])).values()];
      if (tasks.length > tree.tasks.length) tasks.sort(compareTasks);
      return { ...(latest?.operation ?? tree), tasks };
    },
  };
}
