// Gives a unit's resources to the converge engine, and turns what it reports into steps.
import { join } from 'node:path';
import { layOutSources } from '../../../agent/workspace/sources.ts';
import { converge, type ResourceResult } from '../../../converge/converge.ts';
import type { ResourceType } from '../../../converge/resource/resource-type.ts';
import { servicePathsOf, withImpliedRestarts } from '../../../model/blueprint/implied-restarts.ts';
import { UNIT_TYPE, type Workload } from '../../../model/blueprint/workload.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { lastStartTime } from '../../../supervise/service/service-state.ts';
import { type Contents, catalogFor, SERVICE } from './catalog.ts';
import { addRefresh, planMigration } from './decisions.ts';
import { convergeStateOf, neighboursOf, stepMessageOf, stepNameOf, warningsOf } from './inventory.ts';
import type { RunParts } from './run-parts.ts';
import { hashOf } from './spec-hash.ts';

interface Handlers {
  /** Called once the resources that come before the service are done. Returns whether it changed the service. */
  atService(): Promise<boolean>;
  /** Gets the first warning of each resource. The unit's log has them all. */
  onWarning(warning: string): void;
}

/** A resource's failure is recorded in the run's steps, and not thrown. */
export async function convergeResources(
  run: RunParts,
  spec: UnitSpec,
  workload: Workload,
  { atService, onWarning }: Handlers,
): Promise<void> {
  const { workspace, store, steps, isRepair } = run;
  const hash = hashOf(spec);
  if (!isRepair) store.update({ converged: undefined });
  if (planMigration(run.assignment, store.progress) !== 'none') store.update({ unmigratedCode: true });
  const { dir, env, user } = workspace.context(spec);
  const contents = { resources: withImpliedRestarts(workload, dir), manifest: workload.manifest };
  const laidOut = await layOutSources<Contents>(contents, workspace.sourcesDir, run.blobs);
  const begun = new Set<string>();
  const onResult = (result: ResourceResult): void => {
    const { type, state, message, output } = result;
    const name = stepNameOf(result);
    const warnings = warningsOf(result);
    for (const warning of warnings) workspace.note(`${name}: warning: ${warning}`);
    if (warnings.length > 0) onWarning(`${name}: ${warnings[0]}`);
    if (type === UNIT_TYPE) return;
    if (state === 'changed') workspace.guard.acceptContents();
    if (state === 'failed') steps.end(name, 'failed', message, output);
    else if (state === 'skipped') steps.end(name, 'cancelled', `skipped, since ${message}`);
    else if (state === 'changed' || result.kept || begun.has(name)) steps.end(name, 'done', stepMessageOf(result));
  };
  const report = await converge(await catalogFor(laidOut, { isRepair, note: workspace.note }), {
    stateDir: convergeStateOf(workspace.stateDir),
    signal: run.interruption.signal,
    types: { [UNIT_TYPE]: unitType(run, workload, atService) },
    unit: {
      dir,
      env,
      owner: user,
      mask: workspace.mask,
      serviceStartedAt: lastStartTime(join(workspace.stateDir, 'service')),
      servicePaths: servicePathsOf(workload, dir),
      isServiceReady: workspace.service.status.state === 'ready',
      note: workspace.note,
      neighbours: () => neighboursOf(workspace),
      wrap: workspace.track,
      onSpawn: workspace.step.record,
      recorder: {
        hasResult: (name) => workspace.step.inheritedResult(name, hash) !== undefined,
        runOnce: (name, timeout, start) => workspace.step.runOnce({ name, version: hash, timeout }, start),
      },
    },
    onStart(resource) {
      if (resource.type === UNIT_TYPE) return;
      begun.add(stepNameOf(resource));
      steps.begin(stepNameOf(resource));
    },
    onOutput: (_resource, text) => workspace.log.write(text),
    onResult,
  });
  const failed = report.results.find(({ state }) => state === 'failed');
  if (!failed) store.update({ converged: hash });
  else if (!steps.failure) steps.end('service', 'failed', failed.message, failed.output);
}

/** The resource type of the graph's nodes SERVICE, RESTART and RELOAD. */
function unitType({ workspace, store }: RunParts, workload: Workload, atService: Handlers['atService']): ResourceType {
  return {
    prepare: ({ title }) => ({
      sync: async (evaluation) => {
        if (title === SERVICE.title && (await atService())) await evaluation.changed('started');
      },
      refresh: async () => {
        const owed = addRefresh(title === 'reload' ? 'reload' : 'restart', {
          state: workspace.service.status.state,
          pending: store.progress.owed,
          canReload: workload.service?.reload !== undefined,
        });
        store.update({ owed });
      },
    }),
  };
}
