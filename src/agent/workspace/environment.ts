import { existsSync } from 'node:fs';
import { variableFor } from '../../model/blueprint/workload.ts';
import type { UnitIdentity, UnitSpec } from '../../model/unit.ts';
import { baseEnvironment } from '../../system/processes/environment.ts';
import type { User } from '../../system/processes/users.ts';

/** The environment variables of a unit's commands, except BILLET_PID. */
export function environmentFor(
  { name, dir }: UnitIdentity,
  spec: UnitSpec,
  user: User | undefined,
): Record<string, string> {
  return {
    ...baseEnvironment(),
    ...(user && { USER: user.name, LOGNAME: user.name, HOME: existsSync(user.home) ? user.home : dir }),
    BILLET_UNIT: name,
    BILLET_ADDRESS: spec.address,
    BILLET_DIR: dir,
    ...Object.fromEntries(spec.ports.map(({ name, port }) => variableFor('PORT', name, port))),
    ...Object.fromEntries(Object.entries(spec.options).map(([name, value]) => variableFor('OPTION', name, value))),
    ...spec.workload?.env,
  };
}
