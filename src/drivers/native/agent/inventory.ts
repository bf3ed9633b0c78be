// A native unit's use of its inventory outside a converge run: making it after an upgrade, and undoing it at removal.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { BlobCache } from '../../../agent/blob-cache.ts';
import type { Steps } from '../../../agent/progress/steps.ts';
import { layOutSources } from '../../../agent/workspace/sources.ts';
import type { Workspace } from '../../../agent/workspace/workspace.ts';
import { adopt, converge, hasInventory, type ResourceResult } from '../../../converge/converge.ts';
import type { ResourceType } from '../../../converge/resource/resource-type.ts';
import { servicePathsOf, withImpliedRestarts } from '../../../model/blueprint/implied-restarts.ts';
import { UNIT_TYPE } from '../../../model/blueprint/workload.ts';
import { messageOf } from '../../../model/errors.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { type Contents, catalogFor } from './catalog.ts';

const MAX_KEPT_SHOWN = 5;
const INERT: ResourceType = { prepare: () => ({ sync: async () => {} }) };

export function convergeStateOf(stateDir: string): string {
  return join(stateDir, 'converge');
}

function entriesOf(directory: string): string[] {
  return existsSync(directory) ? readdirSync(directory).map((name) => join(directory, name)) : [];
}

/** The converge state of the other units on this host. Machines that share a host are directories side by side. */
export function neighboursOf({ stateDir }: Workspace): string[] {
  const machine = dirname(dirname(dirname(stateDir)));
  const machines = basename(dirname(machine)) === 'machines' ? entriesOf(dirname(machine)) : [];
  const unitDirectories = new Set([dirname(stateDir), ...machines.map((each) => join(each, 'agent/units'))]);
  return [...unitDirectories]
    .flatMap(entriesOf)
    .filter((each) => each !== stateDir)
    .map(convergeStateOf);
}

/** The name of a resource's step. */
export function stepNameOf({ type, title, isDropped }: Pick<ResourceResult, 'type' | 'title' | 'isDropped'>): string {
  return `${isDropped && type !== 'service' ? 'undo ' : ''}${type} ${title}`;
}

/** What a resource has changed, and what it has left although that is no longer declared. */
export function stepMessageOf({ message, kept = [] }: ResourceResult): string {
  const more = kept.length > MAX_KEPT_SHOWN ? `and ${kept.length - MAX_KEPT_SHOWN} more stay` : '';
  return [message, ...kept.slice(0, MAX_KEPT_SHOWN).map((each) => each.message), more].filter(Boolean).join('; ');
}

/** A resource's warnings, with what it has left that somebody may want to remove by hand. */
export function warningsOf({ warnings, kept = [] }: ResourceResult): string[] {
  return [...warnings, ...kept.filter(({ isExpected }) => !isExpected).map(({ message }) => message)];
}

/** Makes the inventory of a unit that has run `spec` under an agent that kept none. Never rejects. */
export async function adoptResources(workspace: Workspace, spec: UnitSpec, blobs: BlobCache): Promise<void> {
  const stateDir = convergeStateOf(workspace.stateDir);
  if (!spec.workload || hasInventory(stateDir)) return;
  try {
    const { dir, env, user } = workspace.context(spec);
    const contents = { resources: withImpliedRestarts(spec.workload, dir), manifest: spec.workload.manifest };
    const laidOut = await layOutSources<Contents>(contents, workspace.sourcesDir, blobs);
    const catalog = await catalogFor(laidOut, { isRepair: false, note: () => {} });
    const unit = { dir, env, owner: user, servicePaths: servicePathsOf(spec.workload, dir) };
    await adopt(catalog, { stateDir, types: { [UNIT_TYPE]: INERT }, unit });
  } catch (error) {
    workspace.note(
      `cannot list what its resources have written, so that stays when they are dropped: ${messageOf(error)}`,
    );
  }
}

/** Undoes what a unit's resources have done outside its directory. Returns warnings, since nothing may prevent a removal. */
export async function undoResources(workspace: Workspace, spec: UnitSpec | undefined, steps: Steps): Promise<string[]> {
  const stateDir = convergeStateOf(workspace.stateDir);
  if (!hasInventory(stateDir)) return [];
  const warnings: string[] = [];
  const onResult = (result: ResourceResult): void => {
    const name = stepNameOf(result);
    if (result.state === 'changed' || result.kept) steps.end(name, 'done', stepMessageOf(result));
    for (const warning of warningsOf(result).slice(0, MAX_KEPT_SHOWN)) warnings.push(`${name}: ${warning}`);
  };
  try {
    const env = spec ? workspace.context(spec).env : {};
    const unit = { dir: workspace.identity.dir, env, mask: workspace.mask, neighbours: () => neighboursOf(workspace) };
    await converge({ resources: [] }, { stateDir, unit, isRemoval: true, onResult });
  } catch (error) {
    warnings.push(`cannot undo its resources: ${messageOf(error)}`);
  }
  return warnings.map((warning) => workspace.mask.apply(warning));
}
