import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { endLockHolder, tryLock } from '../system/files/lock.ts';
import type { SystemdUnit } from '../system/processes/systemd.ts';
import { quietSite } from './workspace/workspace.ts';

/** Ends the agent, and whatever its units still run. For a host that outlives billet's use of it. */
export async function halt(folder: string, unit: SystemdUnit | undefined): Promise<void> {
  await unit?.remove();
  do await endLockHolder(folder);
  while (!tryLock(folder));

  const units = join(folder, 'units');
  await Promise.all(
    (existsSync(units) ? readdirSync(units) : []).map((id) =>
      quietSite({ id, name: id, dir: '' }, join(units, id)).service.remove(),
    ),
  );
}
