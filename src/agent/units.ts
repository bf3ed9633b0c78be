import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { hashesIn } from '../model/blueprint/source.ts';
import { BilletError, messageOf } from '../model/errors.ts';
import type { Assignment, UnitIdentity, UnitSpec } from '../model/unit.ts';
import type { UnitUpdate } from '../protocol/messages.ts';
import { syncPath } from '../system/files/files.ts';
import type { BlobCache } from './blob-cache.ts';
import { readAssignment } from './progress/unit-store.ts';
import type { OpenUnit, Unit, UnitKind } from './unit.ts';

/**
 * How long changes are gathered into one status update. They come in bursts, and each update costs the controller a
 * commit.
 */
const UPDATE_DELAY_MS = 2;
const PRUNE_INTERVAL_MS = 600_000;

interface UnitsOptions {
  agentDir: string;
  /** The first kind that owns a unit's spec runs that unit. */
  kinds: UnitKind[];
  blobs: BlobCache;
  publish(updates: UnitUpdate[]): Promise<void>;
}

/** The units of this machine, by their random ids. A unit is removed only when `remove` names its id. */
export class Units {
  readonly #options: UnitsOptions;
  readonly #directory: string;
  readonly #loadedKinds = new Map<UnitKind, Promise<OpenUnit>>();
  readonly #units = new Map<string, Unit>();
  readonly #removals = new Map<string, Promise<{ warnings: string[] }>>();
  readonly #changed = new Set<string>();

  constructor(options: UnitsOptions) {
    this.#options = options;
    this.#directory = join(options.agentDir, 'units');
    mkdirSync(this.#directory, { recursive: true });
    const prune = (): void =>
      options.blobs.prune(new Set(hashesIn(this.all().map(({ spec, fallbackSpec }) => [spec, fallbackSpec]))));
    setInterval(prune, PRUNE_INTERVAL_MS).unref();
  }

  /** Resumes the units that the previous agent left. */
  async load(): Promise<void> {
    for (const id of readdirSync(this.#directory)) {
      const repairs: string[] = [];
      let unit: Unit | undefined;
      try {
        const assignment = readAssignment(this.#stateDir(id), (repair) => repairs.push(repair));
        if (assignment) unit = this.#open(assignment, await this.#loadKind(assignment.spec));
      } catch (error) {
        // The other units go on. The controller gets this error when it sends the unit's assignment again.
        console.error(messageOf(error));
      }
      for (const repair of repairs) (unit?.workspace.note ?? console.error)(repair);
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

  async ensure(assignment: Assignment): Promise<void> {
    const open = await this.#loadKind(assignment.spec);
    const known = this.#units.get(assignment.id);
    (known ?? this.#open(assignment, open)).ensure(assignment);
    if (!known) syncPath(this.#directory);
  }

  /** Removes a unit. This works for an unknown unit too, whose directory or processes may have outlived its state. */
  remove(identity: UnitIdentity): Promise<{ warnings: string[] }> {
    const { id } = identity;
    const removal = this.#removals.get(id) ?? this.#remove(identity).finally(() => this.#removals.delete(id));
    this.#removals.set(id, removal);
    return removal;
  }

  async #remove(identity: UnitIdentity): Promise<{ warnings: string[] }> {
    const unit = this.#units.get(identity.id) ?? (await this.#openWithoutState(identity));
    const { warnings, finalUpdate } = await unit.remove();
    this.#units.delete(identity.id);
    if (finalUpdate) await this.#options.publish([finalUpdate]);
    return { warnings };
  }

  /** Opens a unit in order to remove it. Any state that it has is deleted, because it could not be read. */
  async #openWithoutState(identity: UnitIdentity): Promise<Unit> {
    const open = await this.#loadKind(undefined);
    const openedMeanwhile = this.#units.get(identity.id);
    if (openedMeanwhile) return openedMeanwhile;
    rmSync(this.#stateDir(identity.id), { recursive: true, force: true });
    return this.#open(identity, open);
  }

  #loadKind(spec: UnitSpec | undefined): Promise<OpenUnit> {
    const kind = this.#options.kinds.find((each) => each.owns(spec));
    if (!kind) throw new Error('internal error: no kind of unit owns this spec');
    const loaded = this.#loadedKinds.get(kind) ?? kind.load(this.#options.agentDir);
    this.#loadedKinds.set(kind, loaded);
    return loaded;
  }

  #open({ id, name, dir }: UnitIdentity, open: OpenUnit): Unit {
    const stateDir = this.#stateDir(id);
    mkdirSync(stateDir, { recursive: true });
    const onChange = (): void => this.#queueUpdate(id);
    const unit = open({ identity: { id, name, dir }, stateDir, blobs: this.#options.blobs, onChange });
    this.#units.set(id, unit);
    return unit;
  }

  #stateDir(id: string): string {
    if (!/^[0-9a-f]+$/.test(id)) throw new BilletError('invalid', `"${id}" is not a unit's id`);
    return join(this.#directory, id);
  }

  #queueUpdate(id: string): void {
    if (this.#changed.size === 0) setTimeout(() => this.#publishChanges(), UPDATE_DELAY_MS);
    this.#changed.add(id);
  }

  #publishChanges(): void {
    const units = [...this.#changed].map((id) => this.#units.get(id)).filter((unit) => unit !== undefined);
    const updates = units.map((unit) => unit.statusUpdate());
    this.#changed.clear();
    if (updates.length > 0) void this.#options.publish(updates);
  }
}
