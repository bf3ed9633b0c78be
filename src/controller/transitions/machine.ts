// Adds machines, marks them for release, and abandons them.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { listedHosts } from '../../model/machines/hosts.ts';
import type { Change } from '../../model/plan/plan.ts';
import { CONTAINERS_ON, UNITS_ON } from '../../store/state/indexes.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { isTerminated } from '../views/model.ts';
import { hostRecord } from '../views/records.ts';
import type { DecisionEnv } from '../views/state.ts';
import { warnOperations } from './operation.ts';
import { newToken, writeTombstone } from './resource.ts';
import { deleteUnit, removeUnits } from './unit.ts';

/** The token is committed with the record, and so before any request that carries it. */
export function addMachine(tx: Transaction, env: DecisionEnv, change: Extract<Change, { kind: 'add-machine' }>): void {
  const { machine: id, constraints = '', zone, host } = change;
  tx.put('machines', { id, constraints, zone, host, token: newToken(env), releasing: false });
}

/** The record stays, and is shown, until the provider confirms that the machine is gone. */
export function releaseMachine(tx: Transaction, id: string, force = false): void {
  tx.patch('machines', id, { releasing: true, lastError: undefined, ...(force && { force }) });
}

/** Records that the cloud has deleted the machine behind billet's back. */
export function markTerminated(tx: Transaction, env: DecisionEnv, id: string, message: string): void {
  const { lastError, releasing } = tx.get('machines', id) ?? {};
  if (releasing) return;
  tx.patch('machines', id, {
    terminated: true,
    lastError: { message, since: lastError?.since ?? env.clock.now(), refused: false },
  });
}

/** Removes the terminated machines and their units, for a deploy that replaces them. */
export function releaseTerminated(tx: Transaction, deleteData: boolean | undefined): void {
  const units = tx.all('units').filter(({ machine }) => isTerminated(tx, machine));
  const names = units.map(({ id }) => id);
  removeUnits(tx, names, { deleteData, action: 'put an empty unit in place of the lost' });
  for (const { id } of tx.all('machines')) if (isTerminated(tx, id)) releaseMachine(tx, id);
}

/** Deletes the records of a machine's units and containers, without asking their agents. */
export function deleteChildren(tx: Transaction, machine: string): void {
  for (const { id } of tx.where(UNITS_ON, machine)) deleteUnit(tx, id);
  for (const { id } of tx.where(CONTAINERS_ON, machine)) {
    deleteChildren(tx, id);
    tx.delete('machines', id);
  }
}

/** Replaces a machine that cannot be released by a tombstone. Returns a warning, which a running destroy gets too. */
export function abandonMachine(tx: Transaction, env: DecisionEnv, id: string, why: string): string[] {
  const machine = tx.get('machines', id);
  if (!machine) return [];
  writeTombstone(tx, env, { kind: 'machines', resource: machine, parent: hostRecord(tx, machine)?.instance });
  // A cloud's host takes its containers with it. Any other host keeps them, so each needs a tombstone of its own.
  if (!machine.createRequest) {
    for (const container of tx.where(CONTAINERS_ON, id))
      writeTombstone(tx, env, { kind: 'machines', resource: container, parent: machine.instance });
  }
  deleteChildren(tx, id);
  tx.delete('machines', id);
  const advice = '"billet audit" lists it until it answers and is released';
  const warnings = [`abandoned machine ${id}, where services may still run: ${why}; ${advice}`];
  warnOperations(tx, ({ kind }) => kind === 'destroy', warnings);
  return warnings;
}

/**
 * Abandons the failing machines whose hosts the next location drops, while the last location still says where they are.
 */
export function abandonDroppedHosts(tx: Transaction, env: DecisionEnv, next: Location): string[] {
  const listed = new Set(listedHosts(next)?.map(({ name }) => name));
  const warnings: string[] = [];
  for (const { id, host, lastError } of tx.all('machines')) {
    if (host && lastError && !listed.has(host)) warnings.push(...abandonMachine(tx, env, id, lastError.message));
  }
  return warnings;
}
