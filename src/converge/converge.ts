import type { Catalog } from '../model/catalog/catalog.ts';
import { buildGraph } from './engine/graph.ts';
import { orderOf } from './engine/order.ts';
import { OwedRefreshes } from './engine/refresh-journal.ts';
import { Transaction, type TransactionOptions } from './engine/runner.ts';
import type { Report } from './report.ts';
import type { ResourceType } from './resource/resource-type.ts';
import { Host, type HostOptions } from './resource/run-context.ts';
import { BUILT_IN_TYPES } from './types/built-in.ts';

export type { Report, ResourceResult } from './report.ts';

interface ConvergeOptions extends HostOptions, TransactionOptions {
  /** Types besides the built-in ones. Their parameters reach them unchecked. */
  types?: Record<string, ResourceType>;
  /** Drops what earlier runs owe, and leaves nothing owed, as Puppet does. */
  forgetRefreshes?: boolean;
}

/**
 * Makes the machine match the catalog. A resource's failure is in the report. It throws a BilletError, before any
 * change, for a bad attribute, a missing reference or a cycle; and the signal's reason when aborted.
 */
export async function converge(catalog: Catalog, options: ConvergeOptions): Promise<Report> {
  const { stateDir, forgetRefreshes, noop } = options;
  const host = new Host(options);
  const order = orderOf(buildGraph(catalog, { ...BUILT_IN_TYPES, ...options.types }, host));
  if (forgetRefreshes && !noop) OwedRefreshes.discard(stateDir);
  const owed = new OwedRefreshes(forgetRefreshes ? undefined : stateDir);
  try {
    return await new Transaction(order, host, owed, options).run();
  } finally {
    await host.unsynced.flush().finally(() => owed.close());
  }
}

/** Throws what `converge` would throw before its first change. Reads and changes nothing. */
export function checkCatalog(catalog: Catalog): void {
  orderOf(buildGraph(catalog, BUILT_IN_TYPES, new Host({ stateDir: '' })));
}
