import type { Stats } from 'node:fs';
import { findOpenForWriting } from '../archive/tree.ts';
import { Directory } from '../disk/directory.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { Neighbours } from '../inventory/neighbours.ts';
import type { Claim, InventoryRecord } from '../inventory/records.ts';
import { undoLock } from '../os/locks.ts';
import type { Evaluation } from '../resource/evaluation.ts';
import type { RunContext } from '../resource/run-context.ts';

/** Why something stays although it is no longer declared. */
export const REASONS = {
  changed: 'it is no longer as billet wrote it',
  foreign: 'billet did not write it',
  unknown: 'an older billet wrote it, and kept no record of what was there before',
  shared: 'another unit declares it',
  open: 'it is open for writing',
  seedInUse: 'it began as a seed, and now holds other data',
  notEmpty: 'it is not empty',
} as const;

/** The files that are open for writing, which are looked up once in a run. */
class OpenFiles {
  readonly has = findOpenForWriting(new Directory('/'));
}

/** What the steps that undo one resource share. */
export class Undoing {
  readonly inventory: Inventory;
  readonly context: RunContext;
  readonly evaluation: Evaluation;
  #neighbours: Neighbours | undefined;
  readonly #handedOver: string[] = [];

  private constructor(inventory: Inventory, context: RunContext, evaluation: Evaluation) {
    this.inventory = inventory;
    this.context = context;
    this.evaluation = evaluation;
  }

  /** Calls `undo`, while no other unit of this agent can begin to declare what it is about to remove. */
  static run(context: RunContext, evaluation: Evaluation, undo: (undoing: Undoing) => Promise<void>): Promise<void> {
    const inventory = context.inventory as Inventory;
    return undoLock.run(async () => {
      for (let isDone = false; !isDone; ) {
        const undoing = new Undoing(inventory, context, evaluation);
        await undo(undoing);
        isDone = undoing.#neighbours?.deliver() ?? true;
        if (isDone) for (const key of undoing.#handedOver) inventory.forget(key);
      }
    }, context.signal);
  }

  /** Whether another unit declares this thing. If so, the record becomes that unit's. */
  handOver(claim: Claim, record?: InventoryRecord): boolean {
    if (claim.path !== undefined && this.context.isInUnit(claim.path)) return false;
    this.#neighbours ??= new Neighbours(this.inventory, this.context.unit?.neighbours?.() ?? []);
    if (!this.#neighbours.take(claim, record)) return false;
    if (record) this.#handedOver.push(record.key);
    return true;
  }

  isOpenForWriting(stats: Stats | undefined): boolean {
    return this.context.shared(OpenFiles).has(stats);
  }

  keep(what: string, why: keyof typeof REASONS): void {
    this.evaluation.kept.push({
      message: `${what} stays, since ${REASONS[why]}`,
      isExpected: why === 'foreign' || why === 'shared',
    });
  }
}
