// The indexes and selectors through which records are read.
import { applicationOf, hostOf, isContainer } from '../../model/names.ts';
import type { Records, Table } from '../records.ts';
import type { Index, Selector } from './collection.ts';

export interface TableIndex<T extends Table> extends Index<Records[T]> {
  table: T;
}

export interface TableSelector<T extends Table, Part> extends Selector<Records[T], Part> {
  table: T;
}

/** An index of the records that pass a test, all in one group. */
export function filterIndex<T extends Table>(table: T, test: (record: Records[T]) => unknown): TableIndex<T> {
  return { table, keyOf: (record) => (test(record) ? '' : undefined) };
}

export function selector<T extends Table, Part>(
  table: T,
  partOf: (record: Records[T]) => Part,
): TableSelector<T, Part> {
  return { table, partOf };
}

export const UNITS_ON: TableIndex<'units'> = { table: 'units', keyOf: ({ machine }) => machine };
export const UNITS_OF: TableIndex<'units'> = { table: 'units', keyOf: ({ id }) => applicationOf(id) };
export const SUBORDINATES_OF: TableIndex<'units'> = { table: 'units', keyOf: ({ principal }) => principal };
export const TASKS_OF: TableIndex<'tasks'> = { table: 'tasks', keyOf: ({ operation }) => operation };
export const CONTAINERS_ON: TableIndex<'machines'> = {
  table: 'machines',
  keyOf: ({ id }) => (isContainer(id) ? hostOf(id) : undefined),
};
export const MACHINES_WITH_ERRORS = filterIndex('machines', ({ lastError }) => lastError);
