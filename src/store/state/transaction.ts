import { same } from '../../model/value.ts';
import type { Records, Table, Write } from '../records.ts';
import type { TableIndex, TableSelector } from './indexes.ts';

/** The records of one deployment, to read. */
export interface View {
  /** The deployment's name. */
  readonly name: string;
  get<T extends Table>(table: T, id: string): Records[T] | undefined;
  /** A part of a record. A watch that reads it does not run again when other parts change. */
  select<T extends Table, Part>(selector: TableSelector<T, Part>, id: string): Part | undefined;
  all<T extends Table>(table: T): Records[T][];
  where<T extends Table>(index: TableIndex<T>, key?: string): Records[T][];
  count<T extends Table>(index: TableIndex<T>, key?: string): number;
  /** Any record that passes the test. */
  find<T extends Table>(table: T, test: (record: Records[T]) => unknown): Records[T] | undefined;
}

/** Changes laid over a view, which stays as it is. */
export class Transaction implements View {
  readonly name: string;
  readonly #base: View;
  readonly #changed = new Map<Table, Map<string, Records[Table] | undefined>>();

  constructor(base: View) {
    this.name = base.name;
    this.#base = base;
  }

  get<T extends Table>(table: T, id: string): Records[T] | undefined {
    const changed = this.#changed.get(table);
    return changed?.has(id) ? (changed.get(id) as Records[T] | undefined) : this.#base.get(table, id);
  }

  select<T extends Table, Part>(selector: TableSelector<T, Part>, id: string): Part | undefined {
    const record = this.get(selector.table, id);
    return record && selector.partOf(record);
  }

  all<T extends Table>(table: T): Records[T][] {
    return this.#overlay(table, this.#base.all(table), () => true);
  }

  where<T extends Table>(index: TableIndex<T>, key = ''): Records[T][] {
    return this.#overlay(index.table, this.#base.where(index, key), (record) => index.keyOf(record) === key);
  }

  count<T extends Table>(index: TableIndex<T>, key = ''): number {
    return this.where(index, key).length;
  }

  find<T extends Table>(table: T, test: (record: Records[T]) => unknown): Records[T] | undefined {
    const changed = this.#changed.get(table) as Map<string, Records[T] | undefined> | undefined;
    for (const record of changed?.values() ?? []) if (record && test(record)) return record;
    return this.#base.find(table, (record) => !changed?.has(record.id) && test(record));
  }

  put<T extends Table>(table: T, record: Records[T]): void {
    this.#set(table, record.id, record);
  }

  /** Changes some fields of a record, if it is still there. */
  patch<T extends Table>(table: T, id: string, fields: Partial<Records[T]>): void {
    const record = this.get(table, id);
    if (record) this.put(table, { ...record, ...fields });
  }

  delete(table: Table, id: string): void {
    this.#set(table, id, undefined);
  }

  /** Runs `change`, and keeps what it wrote only if it does not throw. */
  savepoint<Result>(change: (tx: Transaction) => Result): Result {
    const inner = new Transaction(this);
    const result = change(inner);
    for (const [table, records] of inner.#changed) for (const [id, record] of records) this.#set(table, id, record);
    return result;
  }

  /** What really differs from the base. */
  writes(): Write[] {
    const writes: Write[] = [];
    for (const [table, records] of this.#changed) {
      for (const [id, after] of records) {
        const before = this.#base.get(table, id);
        if (!same(before, after)) writes.push({ table, id, before, after } as Write);
      }
    }
    return writes;
  }

  /** `found` as the changes leave it, with the changed records that `belongs` takes. */
  #overlay<T extends Table>(table: T, found: Records[T][], belongs: (record: Records[T]) => boolean): Records[T][] {
    const changed = this.#changed.get(table) as Map<string, Records[T] | undefined> | undefined;
    if (!changed) return found;
    const records = found.filter(({ id }) => !changed.has(id));
    for (const record of changed.values()) if (record && belongs(record)) records.push(record);
    return records;
  }

  #set(table: Table, id: string, record: Records[Table] | undefined): void {
    const changed = this.#changed.get(table);
    if (changed) changed.set(id, record);
    else this.#changed.set(table, new Map([[id, record]]));
  }
}
