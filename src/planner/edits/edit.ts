// Plans the changes that a command asks for, as opposed to a blueprint. No existing unit changes its slot.
import { type Application, type Blueprint, splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { BilletError, type Problem } from '../../model/errors.ts';
import type { Edit, Model, Plan } from '../../model/plan/plan.ts';
import { own } from '../../model/value.ts';
import type { AvailableHosts } from '../allocate.ts';
import { PlanBuilder } from '../plan-builder.ts';
import { inOrder } from '../relations.ts';
import { type Machine, placedUnits, type Unit } from '../tree.ts';
import { listOf } from '../wording.ts';
import { addUnits } from './add-units.ts';
import { checkApplication, findMachine, findUnit } from './lookup.ts';
import { rebuild } from './rebuild.ts';

/** Removes each of these machines, and of their hosts, that has no units left and is not declared in the blueprint. */
function release(builder: PlanBuilder, machines: Machine[]): void {
  const containers = machines.filter(({ host }) => host);
  for (const machine of new Set([...containers, ...machines.map((one) => one.host ?? one)])) {
    const inUse =
      machine.units.some((unit) => !unit.everywhere && builder.stays(unit)) ||
      machine.containers.some((container) => builder.stays(container));
    if (!inUse && machine.label === undefined) builder.removeMachine(machine);
  }
}

function removeUnits(builder: PlanBuilder, units: Unit[]): void {
  for (const unit of units) builder.removeUnit(unit);
  release(
    builder,
    units.map(({ machine }) => machine),
  );
}

function removeApplication(builder: PlanBuilder, name: string): void {
  checkApplication(builder, name, `remove ${name}`);
  const relations = inOrder(builder.model.relations);
  const going = new Set(relations.filter((ends) => ends.some((end) => splitEndpoint(end).application === name)));
  const stillMet = new Set(relations.filter((ends) => !going.has(ends)).map(([need]) => need));
  const problems: Problem[] = [];
  for (const endpoint of new Set([...going].map(([need]) => need))) {
    const { application, name: need = '' } = splitEndpoint(endpoint);
    const definition = builder.application(application)?.definition;
    const required = definition?.kind === 'native' && (own(definition.needs, need) ?? 'optional') !== 'optional';
    if (!required || application === name || stillMet.has(endpoint)) continue;
    problems.push({
      message: `cannot remove ${name}: ${application} requires it as "${need}"; remove ${application} first, or deploy a blueprint that relates ${endpoint} to something else`,
    });
  }
  if (problems.length > 0) throw new BilletError('conflict', problems);
  for (const endpoints of going) builder.record({ kind: 'remove-relation', endpoints });
  removeUnits(builder, builder.tree.units.get(name) ?? []);
  builder.record({ kind: 'remove-application', application: name });
}

function removeMachine(builder: PlanBuilder, id: string, force: boolean): void {
  const machine = findMachine(builder, id, `remove machine ${id}`);
  const held = [
    ...placedUnits(machine).map(({ name }) => name),
    ...machine.containers.map((container) => `container ${container.id}`),
  ];
  if (held.length > 0 && !force) {
    throw new BilletError(
      'conflict',
      `cannot remove machine ${id}: it holds ${listOf(held)}; empty it first, or add --force to remove all that is on it`,
    );
  }
  builder.removeMachine(machine);
  release(builder, [machine]);
}

function replace(builder: PlanBuilder, names: string[], ids: string[]): void {
  const units = names.map((name) => findUnit(builder, name, `replace ${name}`));
  const machines = ids.map((id) => findMachine(builder, id, `replace machine ${id}`));
  for (const machine of machines) builder.removeMachine(machine);
  for (const unit of units) builder.removeUnit(unit);
  const vacated = units.filter(({ everywhere }) => !everywhere).map(({ machine }) => machine);
  release(builder, [...machines, ...vacated]);
  rebuild(builder);
}

/** Returns an application, after checking that its number of units can be changed by `count`. */
function resizable(builder: PlanBuilder, name: string, count: number, least: number, action: string): Application {
  checkApplication(builder, name, action);
  if (!Number.isInteger(count) || count < least) {
    throw new BilletError(
      'invalid',
      `cannot ${action}: ${count} is not a count of units; give a whole number, ${least} or more`,
    );
  }
  const application = builder.application(name);
  if (!application)
    throw new BilletError('conflict', `cannot ${action}: it is not in the blueprint; add it and deploy`);
  if (application.to === 'all') {
    throw new BilletError(
      'conflict',
      `cannot ${action}: with "to: all" it has one unit on each host; deploy again to restore one that is missing`,
    );
  }
  return application;
}

function scale(builder: PlanBuilder, name: string, count: number): void {
  const application = resizable(builder, name, count, 0, `scale ${name}`);
  const units = (builder.tree.units.get(name) ?? []).toSorted((a, b) => (a.slot ?? a.number) - (b.slot ?? b.number));
  if (count > units.length) addUnits(builder, name, application, count - units.length, []);
  else removeUnits(builder, units.slice(count).reverse());
}

/** Plans an edit. `blueprint` is the blueprint that was last deployed. */
export function planEdit(blueprint: Blueprint, model: Model, edit: Edit, available: AvailableHosts = {}): Plan {
  const builder = new PlanBuilder(blueprint, model, available);
  switch (edit.kind) {
    case 'add-unit': {
      const { application: name, count, to } = edit;
      addUnits(builder, name, resizable(builder, name, count, 1, `add a unit of ${name}`), count, to);
      break;
    }
    case 'scale':
      scale(builder, edit.application, edit.count);
      break;
    case 'remove-unit':
      removeUnits(
        builder,
        edit.units.map((name) => findUnit(builder, name, `remove ${name}`)),
      );
      break;
    case 'remove-application':
      removeApplication(builder, edit.application);
      break;
    case 'remove-machine':
      removeMachine(builder, edit.machine, edit.force);
      break;
    case 'replace':
      replace(builder, edit.units, edit.machines);
      break;
  }
  return builder.finish();
}
