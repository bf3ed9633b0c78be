// What a deployment has and its blueprint does not.
import type { Relation } from '../model/blueprint/blueprint.ts';
import { groupBy } from '../model/util/collections.ts';
import { own } from '../model/value.ts';
import type { Match } from './matching/match.ts';
import type { Draft } from './plan-builder.ts';
import { allMachines, type Machine, type Unit } from './tree.ts';
import { listOf } from './wording.ts';

interface Extras {
  /** Of the blueprint's applications, but in no slot. */
  surplus: Unit[];
  applications: string[];
  relations: Relation[];
  machines: Machine[];
}

export function findExtras({ blueprint, model, live }: Draft, match: Match, relations: Relation[]): Extras {
  const needed = new Set<Machine | Unit>([...match.machines.values(), ...match.units.values()]);
  const fits = (unit: Unit): boolean =>
    unit.everywhere
      ? !unit.machine.host && unit.machine.units.find(({ application }) => application === unit.application) === unit
      : needed.has(unit);
  return {
    surplus: [...live.units].flatMap(([name, units]) =>
      own(blueprint.applications, name) ? units.filter((unit) => !fits(unit)) : [],
    ),
    applications: Object.keys(model.applications)
      .filter((name) => !own(blueprint.applications, name))
      .sort(),
    relations,
    machines: allMachines(live).filter((machine) => !needed.has(machine)),
  };
}

export function prune(draft: Draft, { surplus, applications, relations, machines }: Extras): void {
  for (const endpoints of relations) draft.record({ kind: 'remove-relation', endpoints });
  for (const unit of surplus) draft.removeUnit(unit);
  for (const application of applications) {
    for (const unit of draft.live.units.get(application) ?? []) draft.removeUnit(unit);
    draft.record({ kind: 'remove-application', application });
  }
  for (const machine of machines) draft.removeMachine(machine);
}

export function reportExtras({ surplus, applications, relations, machines }: Extras): string[] {
  const report = (names: string[], one: string, many: string): string[] => {
    if (names.length === 0) return [];
    const [pattern, them] = names.length === 1 ? [one, 'it'] : [many, 'them'];
    return [`${pattern.replace('%', () => listOf(names))}; deploy with --prune to remove ${them}`];
  };
  const absent = (noun: string, names: string[]): string[] =>
    report(names, `${noun} % is not in the blueprint`, `${noun}s % are not in the blueprint`);
  return [
    ...[...groupBy(surplus, ({ application }) => application).values()].flatMap((units) =>
      report(
        units.map(({ name, machine }) => `${name} (on ${machine.id})`),
        '% is surplus: it fits no slot of the blueprint',
        '% are surplus: they fit no slot of the blueprint',
      ),
    ),
    ...absent('application', applications),
    ...absent(
      'relation',
      relations.map((relation) => `[${relation.join(', ')}]`),
    ),
    ...absent(
      'machine',
      machines.map(({ id }) => id),
    ),
  ];
}
