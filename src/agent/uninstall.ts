import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { endLockHolder, tryLock } from '../system/files/lock.ts';
import type { SystemdUnit } from '../system/processes/systemd.ts';
import { openWorkspace } from './workspace/workspace.ts';

/** Ends the agent and every process of its units, for a host that billet gives back. Files are left in place. */
export async function uninstall(directory: string, unit: SystemdUnit | undefined): Promise<void> {
  await unit?.remove();
  do await endLockHolder(directory);
  while (!tryLock(directory));

  const units = join(directory, 'units');
  await Promise.all(
    (existsSync(units) ? readdirSync(units) : []).map((id) =>
      openWorkspace({ id, name: id, dir: '' }, join(units, id)).service.remove(),
    ),
  );
}
