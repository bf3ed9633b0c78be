// The other units on a host. What one of them still declares is not undone. Its records are handed over instead, so that
// the last unit to declare a thing puts back what the first one replaced.
import { randomUUID } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { errnoOf } from '../../model/errors.ts';
import { syncPath } from '../../system/files/files.ts';
import { isMissing } from '../disk/errors.ts';
import { isWithin } from '../disk/paths.ts';
import type { Inventory } from './inventory.ts';
import { InventoryLayout } from './layout.ts';
import type { Claim, Declaration, InventoryRecord } from './records.ts';

interface Neighbour {
  layout: InventoryLayout;
  /** Read on first use. */
  declared?: Declaration[];
}

function declaredIn(layout: InventoryLayout): Declaration[] {
  return layout.declarations.read()?.declared ?? [];
}

/** Whether a declaration needs what `claim` stands for to stay. */
function needs(declaration: Declaration, claim: Claim): boolean {
  if (declaration.key === claim.key) return true;
  if (declaration.path === undefined || claim.path === undefined) return false;
  if (claim.covers === 'lines')
    return claim.line !== undefined && declaration.line === claim.line && declaration.path === claim.path;
  const holdsMore = declaration.covers === 'tree' || declaration.covers === 'archive';
  return holdsMore ? isWithin(declaration.path, claim.path) : declaration.path === claim.path;
}

/** A record as it belongs to another unit's declaration. */
function reassigned(record: InventoryRecord, { key, covers }: Declaration): InventoryRecord {
  if (record.kind === 'lines') return { ...record, key, claim: key };
  return { ...record, claim: covers === 'lines' || covers === 'archive' ? undefined : key };
}

function makeDirectory(path: string): void {
  try {
    mkdirSync(path, 0o700);
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
  }
}

export class Neighbours {
  readonly #inventory: Inventory;
  readonly #neighbours: Neighbour[];
  readonly #handed = new Map<Neighbour, { claims: Claim[]; records: InventoryRecord[] }>();

  constructor(inventory: Inventory, stateDirs: string[]) {
    this.#inventory = inventory;
    this.#neighbours = stateDirs.map((stateDir) => ({ layout: new InventoryLayout(stateDir) }));
  }

  /** Whether another unit declares what `claim` stands for. If so, `deliver` will give it the record. */
  take(claim: Claim, record?: InventoryRecord): boolean {
    for (const neighbour of this.#neighbours) {
      neighbour.declared ??= declaredIn(neighbour.layout);
      const declaration = neighbour.declared.find((each) => needs(each, claim));
      if (!declaration) continue;
      if (!record) return true;
      const handed = this.#handed.get(neighbour) ?? { claims: [], records: [] };
      this.#handed.set(neighbour, handed);
      handed.claims.push(claim);
      handed.records.push(reassigned(record, declaration));
      return true;
    }
    return false;
  }

  /**
   * Puts the taken records in their new units' inboxes. Returns false if a unit of another agent has dropped one of
   * those things meanwhile: it may not have seen the record, so the undoing must be tried again here.
   */
  deliver(): boolean {
    for (const [{ layout }, { claims, records }] of this.#handed) {
      try {
        makeDirectory(layout.inbox);
        for (const record of records) this.#copyOriginal(record, layout);
        layout.inboxFile(`${randomUUID()}.json`).write(records);
      } catch (error) {
        if (!isMissing(error) || existsSync(layout.declarations.path)) throw error;
      }
      const declared = declaredIn(layout);
      if (!claims.every((claim) => declared.some((each) => needs(each, claim)))) return false;
    }
    return true;
  }

  #copyOriginal(record: InventoryRecord, layout: InventoryLayout): void {
    const copy = record.kind === 'path' && record.original?.copy;
    if (!copy || !existsSync(this.#inventory.copyPath(copy))) return;
    makeDirectory(layout.originals);
    copyFileSync(this.#inventory.copyPath(copy), join(layout.originals, copy));
    syncPath(join(layout.originals, copy));
    syncPath(layout.originals);
  }
}
