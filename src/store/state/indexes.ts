import { applicationOf, hostOf, isContainer } from '../../model/names.ts';
import type { Records, Table } from '../records.ts';

/**
 * A way to find records without looking at the others. A ledger builds one when it is first asked with it, and keeps it
 * up to date from then on, so an index must be a constant.
 */
export interface Index<T extends Table> {
  table: T;
  /** From the record alone. With none, the record is left out. */
  keyOf(record: Records[T]): string | undefined;
}

/** The records that pass a test. They need no key to be asked for. */
export function filterIndex<T extends Table>(table: T, test: (record: Records[T]) => unknown): Index<T> {
  return { table, keyOf: (record) => (test(record) ? '' : undefined) };
}

export const UNITS_ON: Index<'units'> = { table: 'units', keyOf: ({ machine }) => machine };
export const UNITS_OF: Index<'units'> = { table: 'units', keyOf: ({ id }) => applicationOf(id) };
export const SUBORDINATES_OF: Index<'units'> = { table: 'units', keyOf: ({ principal }) => principal };
export const TASKS_OF: Index<'tasks'> = { table: 'tasks', keyOf: ({ operation }) => operation };
export const CONTAINERS_ON: Index<'machines'> = {
  table: 'machines',
  keyOf: ({ id }) => (isContainer(id) ? hostOf(id) : undefined),
};
/** Those that an operation has tried again before it holds their failure against them. */
export const FAILING_MACHINES = filterIndex(
  'machines',
  ({ trouble, attempt }) => trouble ?? attempt?.firewall?.failure,
);
export const TROUBLED_MACHINES = filterIndex('machines', ({ trouble }) => trouble);
