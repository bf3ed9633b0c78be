import { readFileSync } from 'node:fs';
import { reading } from '../../../formats/files/disk.ts';
import { decodeText } from '../../../formats/files/files.ts';
import { readStatus } from '../../../formats/saved-status.ts';
import type { PlanAnswer } from '../../../model/api/requests.ts';
import { formatProblem, type Problem } from '../../../model/errors.ts';
import { plan as makePlan } from '../../../planner/plan.ts';
import { deploymentPath, post } from '../../client/client.ts';
import type { JsonFlags } from '../../flags.ts';
import { type PrintedPlan, printPlan } from '../../views/plan-answer.ts';
import { type PlanFlags, readRequest } from './deploy-request.ts';
import { readBlueprintFile } from './read-file.ts';

interface Flags extends PlanFlags, JsonFlags {
  against?: string;
  detailedExitcodes?: boolean;
}

type Planned = PrintedPlan & { notes: Problem[] };

export async function plan(file: string, flags: Flags): Promise<void> {
  const planned = await (flags.against === undefined
    ? planOnController(file, flags)
    : planSaved(file, flags, flags.against));
  const { plan, notes } = planned;
  printPlan(planned, [...notes.map(formatProblem), ...plan.warnings], flags);
  if (flags.detailedExitcodes && plan.changes.length > 0) process.exitCode = 2;
}

async function planOnController(file: string, flags: Flags): Promise<Planned> {
  const { request, warnings } = await readRequest(file, flags);
  const { name } = request.blueprint;
  return {
    deployment: name,
    notes: warnings,
    ...(await post<PlanAnswer>(`${await deploymentPath(name)}/plan`, request)),
  };
}

async function planSaved(file: string, flags: Flags, against: string): Promise<Planned> {
  const { blueprint, warnings } = await readBlueprintFile(file, flags);
  const model = readStatus(readSaved(against), against);
  return { deployment: blueprint.name, notes: warnings, model, plan: makePlan(blueprint, model, flags) };
}

/** Reads the file of --against. `Disk` is not used, since the status of a large model is past its limit for a file. */
function readSaved(path: string): string {
  if (path === '{}') return path;
  const bytes = reading(path, () => readFileSync(path));
  return decodeText(bytes, path);
}
