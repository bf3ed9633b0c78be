import { same } from '../model/value.ts';
import type { Index } from './indexes.ts';
import type { Records, Table, Write } from './records.ts';

/** The records of one deployment. */
export interface View {
  get<T extends Table>(table: T, id: string): Records[T] | undefined;
  all<T extends Table>(table: T): Records[T][];
  where<T extends Table>(index: Index<T>, key?: string): Records[T][];
}

/** Changes laid over a view, which stays as it is. */
export class Draft implements View {
  readonly #base: View;
  readonly #changed = new Map<Table, Map<string, Records[Table] | undefined>>();

  constructor(base: View) {
    this.#base = base;
  }

  get<T extends Table>(table: T, id: string): Records[T] | undefined {
    const changed = this.#changed.get(table);
    return changed?.has(id) ? (changed.get(id) as Records[T] | undefined) : this.#base.get(table, id);
  }

  all<T extends Table>(table: T): Records[T][] {
    return this.#overlay(table, this.#base.all(table), () => true);
  }

  where<T extends Table>(index: Index<T>, key = ''): Records[T][] {
    return this.#overlay(index.table, this.#base.where(index, key), (record) => index.keyOf(record) === key);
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
  attempt<Result>(change: (draft: Draft) => Result): Result {
    const inner = new Draft(this);
    const result = change(inner);
    for (const [table, records] of inner.#changed) for (const [id, record] of records) this.#set(table, id, record);
    return result;
  }

  /** What really differs from the base. */
  writes(): Write[] {
    return [...this.#changed].flatMap(([table, records]) =>
      [...records].flatMap(([id, after]) => {
        const before = this.#base.get(table, id);
        return same(before, after) ? [] : [{ table, id, before, after } as Write];
      }),
    );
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
    this.#changed.set(table, (this.#changed.get(table) ?? new Map()).set(id, record));
  }
}
