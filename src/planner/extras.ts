// Finds what a deployment has and its blueprint does not, and either prunes it or warns of it.
import type { Relation } from '../model/blueprint/blueprint.ts';
import { groupBy } from '../model/util/collections.ts';
import { own } from '../model/value.ts';
import type { Match } from './matching/match.ts';
import type { PlanBuilder } from './plan-builder.ts';
import { allMachines, type Machine, type Unit } from './tree.ts';
import { listOf } from './wording.ts';

interface Extras {
  /** Units of the blueprint's applications that fill no slot. */
  surplus: Unit[];
  applications: string[];
  relations: Relation[];
  machines: Machine[];
}

export function findExtras({ blueprint, model, tree }: PlanBuilder, match: Match, relations: Relation[]): Extras {
  const needed = new Set<Machine | Unit>([...match.machines.values(), ...match.units.values()]);
  const isWanted = (unit: Unit): boolean => {
    if (!unit.everywhere) return needed.has(unit);
    // A `to: all` application has one unit on each host, and none in containers.
    const { host, units } = unit.machine;
    return !host && units.find(({ application }) => application === unit.application) === unit;
  };
  const units = [...tree.units.values()].flat();
  return {
    surplus: units.filter((unit) => own(blueprint.applications, unit.application) && !isWanted(unit)),
    applications: Object.keys(model.applications)
      .filter((name) => !own(blueprint.applications, name))
      .sort(),
    relations,
    machines: allMachines(tree).filter((machine) => !needed.has(machine)),
  };
}

export function prune(builder: PlanBuilder, { surplus, applications, relations, machines }: Extras): void {
  for (const endpoints of relations) builder.record({ kind: 'remove-relation', endpoints });
  for (const unit of surplus) builder.removeUnit(unit);
  for (const application of applications) {
    for (const unit of builder.tree.units.get(application) ?? []) builder.removeUnit(unit);
    builder.record({ kind: 'remove-application', application });
  }
  for (const machine of machines) builder.removeMachine(machine);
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
