import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Resource } from '../../model/catalog/catalog.ts';
import { append } from '../../model/util/collections.ts';
import { explain } from '../disk/errors.ts';
import { InventoryLayout } from './layout.ts';
import { RecordLog } from './record-log.ts';
import {
  ABSENT,
  type Access,
  type Declaration,
  type Declarations,
  type InventoryRecord,
  type LinesRecord,
  mergeRecords,
  type PathRecord,
} from './records.ts';

/** How many bytes of removed entries a unit keeps. A resource may remove a file in order to free its space. */
const REMOVED_ALLOWANCE = 64 << 20;

/**
 * What a unit's resources declare, and what they have made or replaced, so that what a later catalog drops can be
 * undone. A record is written before its change. Undoing is safe to repeat, so a record is deleted only when the run ends.
 */
export class Inventory {
  readonly layout: InventoryLayout;
  /** Set while the inventory is being made for what an agent without one has written. */
  isAdopting = false;
  /** The paths that this run's resources have asked for. */
  readonly visited = new Set<string>();
  readonly #log: RecordLog;
  readonly #records = new Map<string, InventoryRecord>();
  readonly #keysByClaim = new Map<string | undefined, Set<string>>();
  /** The saved copies that a record has stopped naming. */
  readonly #releasedCopies = new Set<string>();
  #stored: Declarations | undefined;
  #current: Declarations = { declared: [], dropped: [], services: [] };
  #byPath: { at: Map<string, Declaration[]>; parents: Set<string> } | undefined;
  #hasForgotten = false;
  #removedCost = 0;

  constructor(stateDir: string, note: (line: string) => void = () => {}) {
    this.layout = new InventoryLayout(stateDir);
    this.#log = new RecordLog(this.layout.records);
    this.#stored = this.layout.declarations.readOrSetAside(note);
    mkdirSync(this.layout.directory, { recursive: true, mode: 0o700 });
    for (const record of this.#log.read()) this.#set(record.key, record);
  }

  static exists(stateDir: string): boolean {
    return existsSync(new InventoryLayout(stateDir).declarations.path);
  }

  /** What is to be undone, in order. */
  get dropped(): Declaration[] {
    return this.#current.dropped;
  }

  get services(): Resource[] {
    return this.#current.services;
  }

  /** Stores what this run's catalog declares. Whatever else the last one declared is now dropped. */
  declare(declared: Declaration[], services: Resource[]): void {
    const before = this.#stored ?? this.#current;
    const keys = new Set(declared.map(({ key }) => key));
    const dropped = [...before.declared.toReversed(), ...before.dropped].filter(({ key }) => !keys.has(key));
    const titles = new Set(services.map(({ title }) => title));
    const droppedServices = before.services.filter(({ title }) => !titles.has(title));
    this.#current = { declared, dropped, services: [...services, ...droppedServices] };
    // Until an adoption has ended, there must seem to be no inventory, so that a crash repeats it.
    if (this.isAdopting) return;
    this.#storeDeclarations();
    // The inbox is read second. A unit that hands something over later then sees that it is no longer declared here.
    this.#readInbox(new Set([undefined, ...keys, ...dropped.map(({ key }) => key)]));
  }

  /** Notes that the dropped claims which pass a test need no more undoing. */
  settle(test: (dropped: Declaration) => boolean): void {
    this.#current = { ...this.#current, dropped: this.dropped.filter((each) => !test(each)) };
  }

  forgetService(title: string): void {
    this.#current = { ...this.#current, services: this.services.filter((each) => each.title !== title) };
  }

  /** The declarations of this run that name `path` itself. */
  declaredAt(path: string): Declaration[] {
    return this.#index().at.get(path) ?? [];
  }

  /** Whether this run declares that something is to be in a directory. */
  declaresBelow(directory: string): boolean {
    return this.#index().parents.has(directory);
  }

  isEdited(path: string): boolean {
    return this.declaredAt(path).some(({ covers }) => covers === 'lines');
  }

  isInArchive(path: string): boolean {
    const parent = dirname(path);
    if (parent === path) return false;
    return this.declaredAt(parent).some(({ covers }) => covers === 'archive') || this.isInArchive(parent);
  }

  path(path: string): PathRecord | undefined {
    const record = this.#records.get(path);
    return record?.kind === 'path' ? record : undefined;
  }

  lines(key: string): LinesRecord | undefined {
    const record = this.#records.get(key);
    return record?.kind === 'lines' ? record : undefined;
  }

  all(): InventoryRecord[] {
    return [...this.#records.values()];
  }

  recordsOf(claim: string): InventoryRecord[] {
    return [...(this.#keysByClaim.get(claim) ?? [])].map((key) => this.#records.get(key) as InventoryRecord);
  }

  /** Stores a record. Call `sync` too before a change that only the record could take back. */
  put(record: InventoryRecord): void {
    try {
      this.#log.append(record);
    } catch (error) {
      throw explain(error, `record the change in ${this.layout.records}`);
    }
    this.#set(record.key, record);
  }

  /** Records that a missing directory or file is about to be made, only to hold other things. */
  putHolder(path: string, fingerprint: string): void {
    const { claim, since = Date.now(), original = { fingerprint: ABSENT }, written = [] } = this.path(path) ?? {};
    const others = written.filter((each) => each !== fingerprint);
    this.put({ kind: 'path', key: path, claim, since, original, written: [...others, fingerprint] });
  }

  /** Records the permissions of a file that is about to be closed, to hold a secret. */
  putBeforeSecret(path: string, claim: string | undefined, { gid, mode }: Access): void {
    const begun = { kind: 'path', key: path, claim, since: Date.now(), beforeSecret: { gid, mode } } as const;
    this.put({ ...begun, written: [], ...this.path(path) });
  }

  sync(): void {
    this.#log.sync();
  }

  forget(key: string): void {
    if (!this.#records.has(key)) return;
    this.#set(key, undefined);
    this.#hasForgotten = true;
  }

  /** Whether there is room to save removed entries of this size. */
  canSaveRemoved(cost: number): boolean {
    return this.#removedCost + cost <= REMOVED_ALLOWANCE;
  }

  copyPath(name: string): string {
    return join(this.layout.originals, name);
  }

  /** Stores the outcome of the run. Call it once what was undone is on disk, since it deletes the saved copies. */
  commit(): void {
    if (this.#hasForgotten || this.#log.length > 2 * this.#records.size) this.#log.replace(this.all());
    else this.#log.sync();
    this.#storeDeclarations();
    for (const name of this.#releasedCopies) rmSync(this.copyPath(name), { force: true });
  }

  close(): void {
    this.#log.close();
  }

  #set(key: string, record: InventoryRecord | undefined): void {
    const old = this.#records.get(key);
    if (old) this.#keysByClaim.get(old.claim)?.delete(key);
    if (old?.kind === 'path') {
      this.#removedCost -= old.original?.cost ?? 0;
      if (old.original?.copy) this.#releasedCopies.add(old.original.copy);
    }
    if (!record) return void this.#records.delete(key);

    this.#records.set(key, record);
    this.#keysByClaim.set(record.claim, (this.#keysByClaim.get(record.claim) ?? new Set<string>()).add(key));
    if (record.kind === 'path') {
      this.#removedCost += record.original?.cost ?? 0;
      if (record.original?.copy) this.#releasedCopies.delete(record.original.copy);
    }
  }

  #index(): { at: Map<string, Declaration[]>; parents: Set<string> } {
    if (this.#byPath) return this.#byPath;
    const at = new Map<string, Declaration[]>();
    const parents = new Set<string>();
    for (const declaration of this.#current.declared) {
      const { path } = declaration;
      if (path === undefined) continue;
      append(at, path, declaration);
      if (declaration.covers === 'absence') continue;
      for (let parent = dirname(path); !parents.has(parent); parent = dirname(parent)) parents.add(parent);
    }
    this.#byPath = { at, parents };
    return this.#byPath;
  }

  #storeDeclarations(): void {
    if (this.#stored === this.#current || JSON.stringify(this.#stored) === JSON.stringify(this.#current)) {
      this.#stored = this.#current;
      return;
    }
    this.layout.declarations.write(this.#current);
    this.#stored = this.#current;
  }

  #readInbox(claims: Set<string | undefined>): void {
    if (!existsSync(this.layout.inbox)) return;
    for (const name of readdirSync(this.layout.inbox).filter((each) => each.endsWith('.json'))) {
      const file = this.layout.inboxFile(name);
      for (const record of file.readOrSetAside(() => {}) ?? []) {
        if (claims.has(record.claim)) this.put(mergeRecords(this.#records.get(record.key), record));
      }
      this.sync();
      rmSync(file.path, { force: true });
    }
  }
}
