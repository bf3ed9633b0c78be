// Prints a plan, for `plan` and `rollback`.
import type { PlanAnswer } from '../../model/api/requests.ts';
import type { JsonFlags } from '../flags.ts';
import { coloursFor, printJson, warn } from '../output.ts';
import { renderDropped } from './dropped.ts';
import { renderPlan } from './plan.ts';
import { renderUpdates } from './updates.ts';

/** A plan that is made against a saved status has no id. */
export type PrintedPlan = Omit<PlanAnswer, 'id'> & { deployment: string; revision?: number };

export function planText(
  { deployment, model, plan, diffs, restarts, dropped }: PrintedPlan,
  stream: NodeJS.WriteStream,
): string {
  const colours = coloursFor(stream);
  return (
    renderUpdates(diffs, restarts, colours) +
    renderDropped(dropped, colours) +
    renderPlan(deployment, model, plan, { colour: colours.isColorSupported })
  );
}

export function printPlan(answer: PrintedPlan, warnings: string[], { json }: JsonFlags): void {
  const { deployment, revision, plan, diffs, restarts, dropped } = answer;
  if (json) {
    printJson({ deployment, revision, changes: plan.changes, warnings, diffs, restarts, dropped });
    return;
  }
  process.stdout.write(planText(answer, process.stdout));
  warn(warnings);
}
