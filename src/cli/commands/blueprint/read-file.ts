import { Disk } from '../../../formats/files/disk.ts';
import { type Read, readBlueprint } from '../../../formats/read.ts';
import type { Settings } from '../../../model/api/requests.ts';
import { formatProblem, type Problem } from '../../../model/errors.ts';
import { LOCATION_TYPES } from '../../../providers/location-types.ts';
import { distPath } from '../../../system/dist.ts';
import { warn } from '../../output.ts';

export interface ReadFlags {
  name?: string;
  location?: string;
  input?: string[];
  inputs?: string;
  overlay?: string[];
  charms?: string;
  catalog?: string[];
  /** Not a flag: the file is only being checked, so an input with no value is a warning. */
  checkOnly?: boolean;
}

interface ReadResult extends Read {
  /** The path on disk of each file in a Source, by its hash. */
  blobs: Map<string, string>;
}

/** Reads FILE from disk. Without `recall` nothing is being deployed, so a secret with no value is only a warning. */
export async function readBlueprintFile(
  file: string,
  flags: ReadFlags,
  recall?: (name: string) => Promise<Settings | undefined>,
): Promise<ReadResult> {
  const disk = new Disk();
  const needed = recall ? 'all' : 'plain';
  const required = flags.checkOnly ? 'none' : needed;
  const read = await readBlueprint(
    {
      file,
      overlays: flags.overlay ?? [],
      name: flags.name,
      location: flags.location,
      inputs: { pairs: flags.input ?? [], file: flags.inputs, env: process.env, required },
      builtInRecipes: distPath('../recipes'),
      locationTypes: LOCATION_TYPES.all,
      charms: flags.charms,
      catalogs: flags.catalog,
      recall,
    },
    disk,
  );
  return { ...read, blobs: disk.blobs };
}

export function printWarnings(warnings: Problem[]): void {
  warn(warnings.map(formatProblem));
}
