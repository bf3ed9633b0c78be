import type { Catalog } from '../model/catalog/catalog.ts';
import { closeUnitDirectory } from './disk/private-unit.ts';
import { buildGraph } from './engine/graph.ts';
import { orderOf } from './engine/order.ts';
import { RefreshJournal } from './engine/refresh-journal.ts';
import { Runner, type RunnerOptions } from './engine/runner.ts';
import type { Report } from './report.ts';
import type { ResourceType } from './resource/resource-type.ts';
import { RunContext, type RunContextOptions } from './resource/run-context.ts';
import { BUILT_IN_TYPES } from './types/built-in.ts';

export type { Report, ResourceResult } from './report.ts';

interface ConvergeOptions extends RunContextOptions, RunnerOptions {
  /** Resource types besides the built-in ones. Their resources' parameters are passed on unchecked. */
  types?: Record<string, ResourceType>;
  /** Discards the refreshes that earlier runs left owed, and stores none from this run, as Puppet does. */
  forgetRefreshes?: boolean;
}

/**
 * Makes the machine match the catalog, and reports each resource's result, including failures. Throws a BilletError,
 * before any change, for a bad attribute, a missing reference or a cycle. Throws the signal's reason when aborted.
 */
export async function converge(catalog: Catalog, options: ConvergeOptions): Promise<Report> {
  const { stateDir, forgetRefreshes, noop } = options;
  const context = new RunContext(options);
  const order = orderOf(buildGraph(catalog, { ...BUILT_IN_TYPES, ...options.types }, context));
  if (!noop) closeUnitDirectory(context);
  if (forgetRefreshes && !noop) RefreshJournal.discard(stateDir);
  const journal = new RefreshJournal(forgetRefreshes ? undefined : stateDir);
  try {
    return await new Runner(order, context, journal, options).run();
  } finally {
    await context.fsyncs.flush().finally(() => journal.close());
  }
}

/** Throws what `converge` would throw before its first change. Reads and changes nothing. */
export function checkCatalog(catalog: Catalog): void {
  orderOf(buildGraph(catalog, BUILT_IN_TYPES, new RunContext({ stateDir: '' })));
}
