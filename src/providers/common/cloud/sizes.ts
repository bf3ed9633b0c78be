import { BilletError } from '../../../model/errors.ts';
import { parseConstraints } from '../../../model/machines/constraints.ts';

/** An instance type or a flavor. Sizes are in MiB. */
export interface Size {
  name: string;
  cores: number;
  mem: number;
  /** Absent where the disk is not part of the size. */
  disk?: number;
}

/** The memory to look for if no constraint names any. With less, an agent and a package manager do not both fit. */
const DEFAULT_MEMORY_MIB = 1024;

/** Picks the size that `instance-type` names, or else the smallest that fits. Of equal sizes, it picks the first. */
export function smallestSize<S extends Size>(sizes: S[], constraints: string, noun: string): S {
  const { cores = 0, mem, 'root-disk': disk = 0, 'instance-type': named } = parseConstraints(constraints);
  const fitting = sizes
    .filter((size) => named === undefined || size.name === named)
    .filter((size) => size.cores >= cores && size.mem >= (mem ?? 0) && (size.disk ?? disk) >= disk)
    .sort((a, b) => a.mem - b.mem || a.cores - b.cores || (a.disk ?? 0) - (b.disk ?? 0));
  const size = fitting.find((one) => one.mem >= (mem ?? DEFAULT_MEMORY_MIB)) ?? fitting.at(-1);
  if (size) return size;
  throw new BilletError('failed', `no ${noun} meets the constraints "${constraints}"; ask for less, or name another`);
}
