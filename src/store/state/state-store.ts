import type { Records, Table, Write } from '../records.ts';
import type { Store } from '../store.ts';
import { Collection } from './collection.ts';
import { filterIndex, TASKS_OF, type TableIndex, type TableSelector } from './indexes.ts';
import { atomically, watch } from './tracking.ts';
import { Transaction, type View } from './transaction.ts';

interface Update {
  change(tx: Transaction): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

interface CommitListener {
  /** Called once the writes are on disk and every watch has seen them, before any update resolves. */
  committed?(writes: Write[]): void;
  failed?(error: unknown): void;
}

/**
 * One deployment's records in memory. It shows only what is on disk, so nothing can act on an intent that a
 * crash would forget. Updates run one after another, and those that queue up meanwhile share a commit.
 */
export class StateStore implements View {
  readonly name: string;
  readonly #store: Pick<Store, 'commit'>;
  readonly #tables = new Map<Table, Collection<Records[Table]>>();
  readonly #listeners = new Set<CommitListener>();
  /** Each starts and ends the watches of one `watchEach` as records come and go. */
  readonly #watchers: ((write: Write) => void)[] = [];
  #queue: Update[] = [];
  #isCommitting = false;

  constructor(store: Pick<Store, 'commit'>, name: string, stored: Write[]) {
    this.#store = store;
    this.name = name;
    for (const { table, id, after } of stored) this.#table(table).set(id, after);
  }

  get<T extends Table>(table: T, id: string): Records[T] | undefined {
    return this.#table(table).get(id);
  }

  select<T extends Table, Part>(selector: TableSelector<T, Part>, id: string): Part | undefined {
    return this.#table(selector.table).select(selector, id);
  }

  all<T extends Table>(table: T): Records[T][] {
    return [...this.#table(table).values()];
  }

  where<T extends Table>(index: TableIndex<T>, key = ''): Records[T][] {
    return [...this.#table(index.table).where(index, key)];
  }

  count<T extends Table>(index: TableIndex<T>, key = ''): number {
    return this.#table(index.table).count(index, key);
  }

  find<T extends Table>(table: T, test: (record: Records[T]) => unknown): Records[T] | undefined {
    for (const record of this.#table(table).values()) if (test(record)) return record;
    return undefined;
  }

  /**
   * Watches `compute` for each record of a table or an index, present and future; see `watch`. When a record is deleted
   * or leaves the index, `onChange` is called a last time, with no result.
   */
  watchEach<Result>(
    records: Table | TableIndex<Table>,
    compute: (id: string) => Result,
    onChange: (id: string, result: Result | undefined) => void,
  ): void {
    const { table, keyOf } = typeof records === 'string' ? filterIndex(records, () => true) : records;
    const watches = new Map<string, () => void>();
    const update = (id: string, record: Records[Table] | undefined): void => {
      const isWanted = record !== undefined && keyOf(record) !== undefined;
      const stop = watches.get(id);
      if (isWanted && !stop) watches.set(id, watch(id, compute, onChange));
      if (isWanted || !stop) return;
      stop();
      watches.delete(id);
      onChange(id, undefined);
    };
    for (const record of this.all(table)) update(record.id, record);
    this.#watchers.push((write) => {
      if (write.table === table) update(write.id, write.after);
    });
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: CommitListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves once what `change` wrote is on disk. If `change` throws, none of its writes is kept. */
  update<Result>(change: (tx: Transaction) => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ change, resolve, reject });
      if (!this.#isCommitting) void this.#commitQueued();
    });
  }

  /** As `update`, but first in its commit, so that the transaction starts from exactly what this store shows. */
  updateFirst(change: (tx: Transaction) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#queue.unshift({ change, resolve: () => resolve(), reject });
      if (!this.#isCommitting) void this.#commitQueued();
    });
  }

  async #commitQueued(): Promise<void> {
    this.#isCommitting = true;
    while (this.#queue.length > 0) {
      // SQLite blocks while it syncs, so the updates that arrived meanwhile need a tick to join this commit.
      await new Promise(setImmediate);
      const batch = this.#queue;
      this.#queue = [];
      await this.#commit(batch);
    }
    this.#isCommitting = false;
  }

  async #commit(batch: Update[]): Promise<void> {
    const tx = new Transaction(this);
    const answers = batch.map(({ change, resolve, reject }) => {
      try {
        const result = tx.savepoint(change);
        return () => resolve(result);
      } catch (error) {
        return () => reject(error);
      }
    });
    const writes = tx.writes();
    try {
      if (writes.length > 0) await this.#store.commit(this.name, writes);
    } catch (error) {
      for (const { reject } of batch) reject(error);
      for (const listener of this.#listeners) listener.failed?.(error);
      return;
    }
    if (writes.length > 0) {
      atomically(() => this.#apply(writes));
      for (const listener of this.#listeners) listener.committed?.(writes);
    }
    for (const answer of answers) answer();
  }

  #apply(writes: Write[]): void {
    for (const { table, id, after } of writes) this.#table(table).set(id, after);
    this.#forgetEndedOperations(writes);
    for (const watcher of this.#watchers) for (const write of writes) watcher(write);
  }

  /** Ended operations stay on disk, and are read from there. */
  #forgetEndedOperations(writes: Write[]): void {
    for (const { table, id, after } of writes) {
      if (table !== 'operations' || after?.state === 'running') continue;
      this.#table(table).set(id, undefined);
      for (const task of this.where(TASKS_OF, id)) this.#table('tasks').set(task.id, undefined);
    }
  }

  #table<T extends Table>(table: T): Collection<Records[T]> {
    let collection = this.#tables.get(table);
    if (!collection) {
      collection = new Collection();
      this.#tables.set(table, collection);
    }
    return collection as Collection<Records[T]>;
  }
}
