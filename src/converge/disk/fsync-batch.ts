import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { errnoOf } from '../../model/errors.ts';
import { run } from '../../system/processes/run.ts';
import { SYSTEM_PATH } from '../../system/processes/users.ts';
import { explain } from './errors.ts';

/** Past this many paths, it is quicker to sync their whole file systems. */
const MAX_SINGLE_SYNCS = 32;

async function syncOne(path: string): Promise<void> {
  try {
    const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    await file.sync().finally(() => file.close());
  } catch (error) {
    // Any other error means that the path has been replaced or removed since, or that this user may not open it.
    if (['EIO', 'ENOSPC', 'EDQUOT'].includes(errnoOf(error) ?? '')) throw explain(error, `save ${path} to disk`);
  }
}

/** Collects the paths that have been written, and syncs them to disk together. */
export class FsyncBatch {
  readonly #paths = new Set<string>();
  readonly #devices = new Map<number, string>();

  add(path: string, device: number): void {
    const directory = dirname(path);
    this.#paths.add(path).add(directory);
    this.#devices.set(device, directory);
  }

  async flush(): Promise<void> {
    const paths = [...this.#paths];
    const directories = [...this.#devices.values()];
    this.#paths.clear();
    this.#devices.clear();
    if (paths.length > MAX_SINGLE_SYNCS) {
      const result = await run(['sync', '-f', ...directories], { env: { PATH: SYSTEM_PATH } }).catch(() => undefined);
      if (result?.code === 0) return;
    }
    while (paths.length > 0) await Promise.all(paths.splice(0, MAX_SINGLE_SYNCS).map(syncOne));
  }
}
