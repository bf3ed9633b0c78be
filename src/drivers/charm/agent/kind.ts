import { join } from 'node:path';
import type { UnitKind } from '../../../agent/unit.ts';
import { Mutex } from '../../../system/mutex.ts';
import client from './commands/client.pl' with { type: 'text' };

/** Units that run a Juju charm. */
export const charmKind: UnitKind = {
  owns: (spec) => spec?.charm !== undefined,
  async load(agentDir) {
    const { CharmUnit } = await import('./charm-unit.ts');
    const { HookCommandServer } = await import('./commands/server.ts');
    const machine = { hookLock: new Mutex(), commands: new HookCommandServer(join(agentDir, 'charms'), client) };
    return (options) => new CharmUnit(options, machine);
  },
};
