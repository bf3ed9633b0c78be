import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { isNewer } from '../../../model/api/build.ts';
import type { DeployRequest, Settings } from '../../../model/api/requests.ts';
import { BilletError, isBilletError, type Problem } from '../../../model/errors.ts';
import { deploymentPath, ensureController, get } from '../../client/client.ts';
import { ownBuild, ownControllerDirectory } from '../../client/controller-process.ts';
import { remoteController } from '../../client/remote.ts';
import { type ReadFlags, readBlueprintFile } from './read-file.ts';

export interface PlanFlags extends ReadFlags {
  mapMachines?: string;
  prune?: boolean;
  takeOver?: boolean;
}

/**
 * Reads FILE with the location and inputs that its deployment has stored. `blobs` has the path of each file by its
 * hash.
 */
export async function readRequest(
  file: string,
  flags: PlanFlags,
): Promise<{ request: DeployRequest; blobs: Map<string, string>; warnings: Problem[] }> {
  const { blueprint, secrets, namedByFile, blobs, warnings } = await readBlueprintFile(file, flags, recall);
  if (remoteController()) await refuseOlderController();
  const { mapMachines, prune, takeOver } = flags;
  return {
    request: { blueprint, secrets, namedByFile, origin: originOf(file), mapMachines, prune, takeOver },
    blobs,
    warnings,
  };
}

/** Refuses a remote controller that is older than this command, since it would silently ignore new blueprint keys. */
async function refuseOlderController(): Promise<void> {
  const [own, { build }] = [ownBuild(), await ensureController()];
  if (own.version === build.version || !isNewer(own, build)) return;
  const why = `the controller is billet ${build.version}, and this command ${own.version}`;
  throw new BilletError('conflict', `cannot send the blueprint: ${why}; upgrade the controller first`);
}

async function recall(name: string): Promise<Settings | undefined> {
  // Nothing was ever deployed from this home, so a file with errors in it need start no controller.
  if (!remoteController() && !existsSync(ownControllerDirectory())) return undefined;
  try {
    return await get<Settings>(`${await deploymentPath(name)}/settings`);
  } catch (error) {
    if (isBilletError(error) && error.code === 'not-found') return undefined;
    throw error;
  }
}

/** Identifies a file by its real path, however it was reached. A pipe has no real path, so its name is used. */
function originOf(file: string): string {
  try {
    return realpathSync(file);
  } catch {
    return resolve(file);
  }
}
