import { existsSync } from 'node:fs';
import type { UnitIdentity, UnitSpec } from '../model/unit.ts';
import type { Value } from '../model/value.ts';
import { baseEnvironment } from '../system/environment.ts';
import type { User } from '../system/users.ts';

/** All that a unit's commands get, but for BILLET_PID. */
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
    ...Object.fromEntries(spec.ports.map(({ name, port }) => variable('PORT', name, port))),
    ...Object.fromEntries(Object.entries(spec.options).map(([name, value]) => variable('OPTION', name, value))),
    ...spec.workload?.env,
  };
}

function variable(kind: string, name: string, value: Value): [string, string] {
  const text = typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value);
  return [`BILLET_${kind}_${name.toUpperCase().replace(/\W/g, '_')}`, text];
}
