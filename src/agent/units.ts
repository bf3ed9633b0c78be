import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { NativeUnit } from '../drivers/native/agent/native-unit.ts';
import { hashesIn } from '../model/blueprint/source.ts';
import { BilletError, messageOf } from '../model/errors.ts';
import type { Assignment, UnitIdentity } from '../model/unit.ts';
import type { UnitUpdate } from '../protocol/messages.ts';
import { syncPath } from '../system/files/files.ts';
import type { BlobCache } from './blob-cache.ts';
import { Memory } from './progress/unit-store.ts';
import type { Unit, UnitKind } from './unit.ts';
import { quietSite } from './workspace/workspace.ts';

/** Changes come in bursts, and each piece of news costs the controller a commit. */
const NEWS_DELAY = 2;
const TIDY_EVERY = 600_000;

const nativeKind: UnitKind = (...parts) => new NativeUnit(...parts);

/** The units of this machine, by their random ids. One goes only when `remove` names it. */
export class Units {
  readonly #folder: string;
  readonly #blobs: BlobCache;
  readonly #publish: (news: UnitUpdate[]) => Promise<void>;
  readonly #units = new Map<string, Unit>();
  readonly #removals = new Map<string, Promise<{ warnings: string[] }>>();
  readonly #changed = new Set<string>();
  #charmKind: Promise<UnitKind> | undefined;

  constructor(folder: string, blobs: BlobCache, publish: (news: UnitUpdate[]) => Promise<void>) {
    this.#folder = folder;
    this.#blobs = blobs;
    this.#publish = publish;
    mkdirSync(folder, { recursive: true });
    setInterval(() => blobs.prune(new Set(hashesIn(this.all().map(({ spec }) => spec)))), TIDY_EVERY).unref();
  }

  /** Takes up the units that the last agent left. */
  async load(): Promise<void> {
    for (const id of readdirSync(this.#folder)) {
      try {
        const { orders, repairs } = new Memory(this.#stateDir(id));
        const unit = orders && this.#open(orders, await this.#kindOf(orders));
        for (const repair of repairs) (unit?.site.note ?? console.error)(repair);
      } catch (error) {
        // The others go on. The controller hears of this when it sends the unit's orders again.
        console.error(messageOf(error));
      }
    }
  }

  all(): Unit[] {
    return [...this.#units.values()];
  }

  get(id: string): Unit {
    const unit = this.#units.get(id);
    if (!unit) throw new BilletError('not-found', 'it has not reached its machine yet');
    return unit;
  }

  async ensure(orders: Assignment): Promise<void> {
    const kind = await this.#kindOf(orders);
    const known = this.#units.get(orders.id);
    (known ?? this.#open(orders, kind)).ensure(orders);
    if (!known) syncPath(this.#folder);
  }

  /** Also for a unit that it does not know, whose folder or processes may have outlived its state. */
  remove(identity: UnitIdentity): Promise<{ warnings: string[] }> {
    const { id } = identity;
    const removal = this.#removals.get(id) ?? this.#remove(identity).finally(() => this.#removals.delete(id));
    this.#removals.set(id, removal);
    return removal;
  }

  async #remove(identity: UnitIdentity): Promise<{ warnings: string[] }> {
    let unit = this.#units.get(identity.id);
    if (!unit) {
      rmSync(this.#stateDir(identity.id), { recursive: true, force: true });
      unit = this.#open(identity, nativeKind);
    }
    const result = await unit.remove();
    this.#units.delete(identity.id);
    // What a leader's last hooks wrote is for its successor, so it is on record before the unit is known to be gone.
    if (unit.spec?.charm) await this.#publish([unit.news()]);
    return result;
  }

  async #kindOf({ spec }: Assignment): Promise<UnitKind> {
    if (!spec?.charm) return nativeKind;
    this.#charmKind ??= import('../drivers/charm/agent/kind.ts').then(({ charmKind }) =>
      charmKind(join(this.#folder, '../charms'), quietSite),
    );
    return this.#charmKind;
  }

  #open({ id, name, dir }: UnitIdentity, kind: UnitKind): Unit {
    const unit = kind({ id, name, dir }, this.#stateDir(id), this.#blobs, () => this.#noteChange(id));
    this.#units.set(id, unit);
    return unit;
  }

  #stateDir(id: string): string {
    if (!/^[0-9a-f]+$/.test(id)) throw new BilletError('invalid', `"${id}" is not a unit's id`);
    return join(this.#folder, id);
  }

  #noteChange(id: string): void {
    if (this.#changed.size === 0) {
      setTimeout(() => {
        const news = [...this.#changed].flatMap((changed) => this.#units.get(changed)?.news() ?? []);
        this.#changed.clear();
        if (news.length > 0) void this.#publish(news);
      }, NEWS_DELAY);
    }
    this.#changed.add(id);
  }
}
