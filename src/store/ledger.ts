import { applicationOf, hostOf, isContainer } from '../model/names.ts';
import { Draft, type View } from './draft.ts';
import type { MachineRecord, Records, Table, UnitRecord, Write } from './records.ts';
import type { Store } from './store.ts';

interface Update {
  change(draft: Draft): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

export interface LedgerListener {
  /** Called once the writes are on disk, before any update resolves. */
  committed?(writes: Write[]): void;
  failed?(error: unknown): void;
}

/**
 * One deployment's records in memory. It shows only what is on disk, so nothing can act on an intent that a
 * crash would forget. Updates run one after another; those that queue up meanwhile share a commit.
 */
export class Ledger implements View {
  readonly name: string;
  readonly #store: Pick<Store, 'commit'>;
  readonly #tables = new Map<Table, Map<string, Records[Table]>>();
  readonly #unitsByMachine = new Map<string, Map<string, UnitRecord>>();
  readonly #unitsByApplication = new Map<string, Map<string, UnitRecord>>();
  readonly #containersByHost = new Map<string, Map<string, MachineRecord>>();
  readonly #listeners = new Set<LedgerListener>();
  #queue: Update[] = [];
  #draining = false;

  constructor(store: Pick<Store, 'commit'>, name: string, stored: Write[]) {
    this.#store = store;
    this.name = name;
    for (const write of stored) this.#apply(write);
  }

  get<T extends Table>(table: T, id: string): Records[T] | undefined {
    return this.#tables.get(table)?.get(id) as Records[T] | undefined;
  }

  all<T extends Table>(table: T): Records[T][] {
    return [...(this.#tables.get(table)?.values() ?? [])] as Records[T][];
  }

  unitsOn(machine: string): UnitRecord[] {
    return [...(this.#unitsByMachine.get(machine)?.values() ?? [])];
  }

  unitsOf(application: string): UnitRecord[] {
    return [...(this.#unitsByApplication.get(application)?.values() ?? [])];
  }

  containersOn(host: string): MachineRecord[] {
    return [...(this.#containersByHost.get(host)?.values() ?? [])];
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: LedgerListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves once what `change` wrote is on disk. If it throws, nothing of it is kept. */
  update<Result>(change: (draft: Draft) => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ change, resolve, reject });
      if (!this.#draining) void this.#drain();
    });
  }

  /** As `update`, but first in its commit, so that what the ledger shows is what the draft starts from. */
  decide(change: (draft: Draft) => void): Promise<void> {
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
    const draft = new Draft(this);
    const endings = batch.map(({ change, resolve, reject }) => {
      try {
        const result = draft.attempt(change);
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
    for (const write of writes) this.#apply(write);
    if (writes.some(({ table }) => table === 'operations')) this.#forgetEndedOperations();
    if (writes.length > 0) for (const listener of this.#listeners) listener.committed?.(writes);
    for (const end of endings) end();
  }

  #apply(write: Write): void {
    place(this.#tables, write.table, write.id, write.after);
    if (write.table === 'machines' && isContainer(write.id))
      place(this.#containersByHost, hostOf(write.id), write.id, write.after);
    if (write.table !== 'units') return;
    place(this.#unitsByMachine, (write.after ?? write.before)?.machine ?? '', write.id, write.after);
    place(this.#unitsByApplication, applicationOf(write.id), write.id, write.after);
  }

  #forgetEndedOperations(): void {
    for (const { id, state } of this.all('operations'))
      if (state !== 'running') place(this.#tables, 'operations', id, undefined);
    for (const { id, operation } of this.all('tasks'))
      if (!this.get('operations', operation)) place(this.#tables, 'tasks', id, undefined);
  }
}

function place<Key, Item>(groups: Map<Key, Map<string, Item>>, key: Key, id: string, item: Item | undefined): void {
  const group = groups.get(key) ?? new Map<string, Item>();
  if (item === undefined) group.delete(id);
  else group.set(id, item);
  if (group.size > 0) groups.set(key, group);
  else groups.delete(key);
}
