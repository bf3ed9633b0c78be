import type { Application } from '../model/blueprint/blueprint.ts';
import { BilletError, type Problem } from '../model/errors.ts';
import type { Machine, Unit } from './tree.ts';

function remedyFor(a: Unit, b: Unit, extra: ReadonlySet<Unit>): string {
  const surplus = [a, b].find((unit) => extra.has(unit));
  if (surplus) return `the blueprint has no place for ${surplus.name}, so deploy with --prune to remove it`;
  const move = 'put one on another machine or in a container';
  return a.application === b.application ? move : `change one of the ports, or ${move}`;
}

/** Refuses two units that claim one port on one machine. Each pair of applications is named once. */
export function checkPorts(
  machines: Iterable<Machine>,
  applicationOf: (name: string) => Application | undefined,
  extra: ReadonlySet<Unit>,
): void {
  const problems = new Map<string, Problem>();
  for (const { id, units } of machines) {
    if (units.length < 2) continue;
    const claimants = new Map<number, Unit>();
    for (const unit of units) {
      const definition = applicationOf(unit.application)?.definition;
      if (definition?.kind !== 'native') continue;
      for (const { port, orHigher } of definition.ports) {
        if (orHigher) continue;
        const claimant = claimants.get(port) ?? unit;
        claimants.set(port, claimant);
        const clash = `${claimant.application} ${unit.application}`;
        if (claimant === unit || problems.has(clash)) continue;
        problems.set(clash, {
          message: `cannot have ${claimant.name} and ${unit.name} on machine ${id}: both claim port ${port}; ${remedyFor(claimant, unit, extra)}`,
        });
      }
    }
  }
  if (problems.size > 0) throw new BilletError('conflict', [...problems.values()]);
}
