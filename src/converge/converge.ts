import type { Catalog } from '../model/catalog/catalog.ts';
import { closeUnitDirectory } from './disk/private-unit.ts';
import { declareAll, withDropped } from './engine/dropped.ts';
import { buildGraph } from './engine/graph.ts';
import { orderOf } from './engine/order.ts';
import { RefreshJournal } from './engine/refresh-journal.ts';
import { Runner, type RunnerOptions } from './engine/runner.ts';
import { Inventory } from './inventory/inventory.ts';
import { undoLock } from './os/locks.ts';
import type { Report } from './report.ts';
import { Evaluation } from './resource/evaluation.ts';
import type { ResourceType } from './resource/resource-type.ts';
import { RunContext, type RunContextOptions } from './resource/run-context.ts';
import { BUILT_IN_TYPES } from './types/built-in.ts';

export type { Report, ResourceResult } from './report.ts';

interface ConvergeOptions extends RunContextOptions, RunnerOptions {
  /** Resource types besides the built-in ones. Their resources' parameters are passed on unchecked. */
  types?: Record<string, ResourceType>;
  /** Discards the refreshes that earlier runs left owed, and stores none from this run, as Puppet does. */
  forgetRefreshes?: boolean;
  /** Set if the unit's directory is about to be deleted, so that nothing in it needs undoing. */
  isRemoval?: boolean;
}

/**
 * Makes the machine match the catalog, and reports each resource's result, including failures. For a unit, it also
 * undoes what earlier catalogs declared and this one does not. Throws a BilletError, before any change, for a bad
 * attribute, a missing reference or a cycle. Throws the signal's reason when aborted.
 */
export async function converge(catalog: Catalog, options: ConvergeOptions): Promise<Report> {
  const { stateDir, forgetRefreshes, noop } = options;
  const context = new RunContext(options);
  let order = orderOf(buildGraph(catalog, { ...BUILT_IN_TYPES, ...options.types }, context));
  if (!noop && !options.isRemoval) closeUnitDirectory(context);
  if (forgetRefreshes && !noop) RefreshJournal.discard(stateDir);
  const journal = new RefreshJournal(forgetRefreshes ? undefined : stateDir);
  const inventory = context.unit && !noop ? new Inventory(stateDir, context.unit.note) : undefined;
  context.inventory = inventory;
  try {
    if (inventory) {
      await undoLock.run(() => declareAll(order, inventory, context), context.signal);
      if (options.isRemoval) inventory.settle(({ path }) => path !== undefined && context.isInUnit(path));
      order = withDropped(order, inventory, context);
    }
    return await new Runner(order, context, journal, options).run();
  } finally {
    try {
      await context.fsyncs.flush();
      inventory?.commit();
    } finally {
      inventory?.close();
      journal.close();
    }
  }
}

export function hasInventory(stateDir: string): boolean {
  return Inventory.exists(stateDir);
}

/**
 * Makes the inventory of a unit that an agent without one converged to this catalog. It records what is still as
 * declared, and changes nothing on the machine.
 */
export async function adopt(catalog: Catalog, options: ConvergeOptions): Promise<void> {
  const context = new RunContext(options);
  const order = orderOf(buildGraph(catalog, { ...BUILT_IN_TYPES, ...options.types }, context));
  const inventory = new Inventory(options.stateDir, context.unit?.note);
  inventory.isAdopting = true;
  context.inventory = inventory;
  try {
    declareAll(order, inventory, context);
    for (const { resource, work } of order) {
      if (!work?.prepared.claim || work.noop) continue;
      await context.yieldIfDue();
      const evaluation = new Evaluation(resource, true, context, { beforeChange: async () => false });
      // What cannot be compared gets no record, and so stays.
      await work.prepared.sync(evaluation).catch((error) => evaluation.fail(error));
    }
    inventory.commit();
  } finally {
    inventory.close();
  }
}

/** Throws what `converge` would throw before its first change. Reads and changes nothing. */
export function checkCatalog(catalog: Catalog): void {
  orderOf(buildGraph(catalog, BUILT_IN_TYPES, new RunContext({ stateDir: '' })));
}
