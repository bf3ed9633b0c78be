import type { MachineRecord, Records, Table, UnitRecord, Write } from '../records.ts';
import type { Store } from '../store.ts';
import { Groups } from './groups.ts';
import { CONTAINERS_ON, type Index, TASKS_OF, UNITS_OF, UNITS_ON } from './indexes.ts';
import { Transaction, type View } from './transaction.ts';

interface Update {
  change(draft: Transaction): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

interface CommitListener {
  /** Called once the writes are on disk, before any update resolves. */
  committed?(writes: Write[]): void;
  failed?(error: unknown): void;
}

/**
 * One deployment's records in memory. It shows only what is on disk, so nothing can act on an intent that a
 * crash would forget. Updates run one after another; those that queue up meanwhile share a commit.
 */
export class StateStore implements View {
  readonly name: string;
  readonly #store: Pick<Store, 'commit'>;
  readonly #tables = new Groups<Records[Table]>();
  readonly #indexes = new Map<Index<Table>, Groups<Records[Table]>>();
  readonly #listeners = new Set<CommitListener>();
  #queue: Update[] = [];
  #draining = false;

  constructor(store: Pick<Store, 'commit'>, name: string, stored: Write[]) {
    this.#store = store;
    this.name = name;
    for (const { table, id, after } of stored) this.#place(table, id, after);
  }

  get<T extends Table>(table: T, id: string): Records[T] | undefined {
    return this.#tables.of(table).get(id) as Records[T] | undefined;
  }

  all<T extends Table>(table: T): Records[T][] {
    return [...this.#tables.of(table).values()] as Records[T][];
  }

  where<T extends Table>(index: Index<T>, key = ''): Records[T][] {
    return [...this.#groupsOf(index).of(key).values()] as Records[T][];
  }

  find<T extends Table>(table: T, test: (record: Records[T]) => unknown): Records[T] | undefined {
    for (const record of this.#tables.of(table).values() as Iterable<Records[T]>) if (test(record)) return record;
    return undefined;
  }

  count<T extends Table>(index: Index<T>, key = ''): number {
    return this.#groupsOf(index).of(key).size;
  }

  unitsOn(machine: string): UnitRecord[] {
    return this.where(UNITS_ON, machine);
  }

  unitsOf(application: string): UnitRecord[] {
    return this.where(UNITS_OF, application);
  }

  containersOn(host: string): MachineRecord[] {
    return this.where(CONTAINERS_ON, host);
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: CommitListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves once what `change` wrote is on disk. If it throws, nothing of it is kept. */
  update<Result>(change: (draft: Transaction) => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ change, resolve, reject });
      if (!this.#draining) void this.#drain();
    });
  }

  /** As `update`, but first in its commit, so that what the ledger shows is what the draft starts from. */
  decide(change: (draft: Transaction) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#queue.unshift({ change, resolve: () => resolve(), reject });
      if (!this.#draining) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    while (this.#queue.length > 0) {
      // SQLite blocks while it syncs, so whatever arrived meanwhile gets its turn to join this commit.
      await new Promise(setImmediate);
      const batch = this.#queue;
      this.#queue = [];
      await this.#commit(batch);
    }
    this.#draining = false;
  }

  async #commit(batch: Update[]): Promise<void> {
    const draft = new Transaction(this);
    const endings = batch.map(({ change, resolve, reject }) => {
      try {
        const result = draft.savepoint(change);
        return () => resolve(result);
      } catch (error) {
        return () => reject(error);
      }
    });
    const writes = draft.writes();
    try {
      if (writes.length > 0) await this.#store.commit(this.name, writes);
    } catch (error) {
      for (const { reject } of batch) reject(error);
      for (const listener of this.#listeners) listener.failed?.(error);
      return;
    }
    for (const { table, id, after } of writes) this.#place(table, id, after);
    this.#forgetEndedOperations(writes);
    if (writes.length > 0) for (const listener of this.#listeners) listener.committed?.(writes);
    for (const end of endings) end();
  }

  #groupsOf(index: Index<Table>): Groups<Records[Table]> {
    let groups = this.#indexes.get(index);
    if (groups) return groups;
    groups = new Groups();
    for (const record of this.all(index.table)) regroup(groups, index, record.id, undefined, record);
    this.#indexes.set(index, groups);
    return groups;
  }

  #place(table: Table, id: string, after: Records[Table] | undefined): void {
    const before = this.get(table, id);
    if (after) this.#tables.set(table, id, after);
    else this.#tables.delete(table, id);
    for (const [index, groups] of this.#indexes) if (index.table === table) regroup(groups, index, id, before, after);
  }

  #forgetEndedOperations(writes: Write[]): void {
    for (const { table, id, after } of writes) {
      if (table !== 'operations' || after?.state === 'running') continue;
      this.#place(table, id, undefined);
      for (const task of this.where(TASKS_OF, id)) this.#place('tasks', task.id, undefined);
    }
  }
}

function regroup<T extends Table>(
  groups: Groups<Records[T]>,
  { keyOf }: Index<T>,
  id: string,
  before: Records[T] | undefined,
  after: Records[T] | undefined,
): void {
  const from = before && keyOf(before);
  const to = after && keyOf(after);
  if (from !== undefined && from !== to) groups.delete(from, id);
  if (after && to !== undefined) groups.set(to, id, after);
}
