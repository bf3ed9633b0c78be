// Runs the commands whose output a unit exports.
import type { Workload } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { runInUnit } from '../../../supervise/commands.ts';
import { describeEnd } from '../../../system/processes/run.ts';
import type { RunParts } from './run-parts.ts';

const EXPORT_TIMEOUT_MS = 60_000;

/** Stores the exports, or records the first failure in the run's steps. */
export async function readExports(run: RunParts, spec: UnitSpec, workload: Workload): Promise<void> {
  const { workspace, store, steps } = run;
  const { signal } = run.interruption;
  const exports: Record<string, string> = {};
  for (const [name, source] of Object.entries(workload.exports)) {
    if (source.kind !== 'command') continue;
    try {
      const result = await runInUnit(source.command, workspace.context(spec), { timeout: EXPORT_TIMEOUT_MS, signal });
      if (result.code !== 0) throw new BilletError('failed', `it ${describeEnd(result)}`, result.output);
      exports[name] = result.stdout.replace(/\n+$/, '');
    } catch (error) {
      if (!signal.aborted) steps.fail(`export ${name}`, error);
      return;
    }
  }
  const exportSecrets = Object.values(exports).flatMap((text) => workspace.mask.find(text));
  store.update({ exports, exportSecrets });
}
