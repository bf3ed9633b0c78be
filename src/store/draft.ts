import type { Records, Table, Write } from './records.ts';

/** The records of one deployment. */
export interface View {
  get<T extends Table>(table: T, id: string): Records[T] | undefined;
  all<T extends Table>(table: T): Records[T][];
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
    const changed = this.#changed.get(table);
    if (!changed) return this.#base.all(table);
    const kept = this.#base.all(table).filter(({ id }) => !changed.has(id));
    return kept.concat([...changed.values()].filter((record) => record !== undefined) as Records[T][]);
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
        return JSON.stringify(before) === JSON.stringify(after) ? [] : [{ table, id, before, after } as Write];
      }),
    );
  }

  #set(table: Table, id: string, record: Records[Table] | undefined): void {
    this.#changed.set(table, (this.#changed.get(table) ?? new Map()).set(id, record));
  }
}
