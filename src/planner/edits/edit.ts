// Changes to a live deployment that come from a command, not from a file. No existing unit changes its slot.
import { type Application, type Blueprint, splitEndpoint } from '../../model/blueprint/blueprint.ts';
import { BilletError } from '../../model/errors.ts';
import type { Edit, Model, Plan } from '../../model/plan/plan.ts';
import { own } from '../../model/value.ts';
import type { AvailableHosts } from '../allocate.ts';
import { Draft } from '../plan-builder.ts';
import { inOrder } from '../relations.ts';
import { type Machine, type Unit, unitsWithin } from '../tree.ts';
import { listOf } from '../wording.ts';
import { addUnits } from './add-units.ts';
import { checkApplication, findMachine, findUnit } from './lookup.ts';
import { rebuild } from './rebuild.ts';

/** Removes those of these machines, and of their hosts, that were made only for units and have none left. */
function release(draft: Draft, machines: Machine[]): void {
  const containers = machines.filter(({ host }) => host);
  for (const machine of new Set([...containers, ...machines.map((one) => one.host ?? one)])) {
    const inUse =
      machine.units.some((unit) => !unit.everywhere && draft.stays(unit)) ||
      machine.containers.some((container) => draft.stays(container));
    if (!inUse && machine.label === undefined) draft.removeMachine(machine);
  }
}

function removeUnits(draft: Draft, units: Unit[]): void {
  for (const unit of units) draft.removeUnit(unit);
  release(
    draft,
    units.map(({ machine }) => machine),
  );
}

function removeApplication(draft: Draft, name: string): void {
  checkApplication(draft, name, `remove ${name}`);
  const relations = inOrder(draft.model.relations);
  const going = new Set(relations.filter((ends) => ends.some((end) => splitEndpoint(end).application === name)));
  const stillMet = new Set(relations.filter((ends) => !going.has(ends)).map(([need]) => need));
  const problems = [...new Set([...going].map(([need]) => need))].flatMap((endpoint) => {
    const { application, name: need = '' } = splitEndpoint(endpoint);
    const definition = draft.application(application)?.definition;
    const required = definition?.kind === 'native' && (own(definition.needs, need) ?? 'optional') !== 'optional';
    if (!required || application === name || stillMet.has(endpoint)) return [];
    return {
      message: `cannot remove ${name}: ${application} requires it as "${need}"; remove ${application} first, or deploy a blueprint that relates ${endpoint} to something else`,
    };
  });
  if (problems.length > 0) throw new BilletError('conflict', problems);
  for (const endpoints of going) draft.record({ kind: 'remove-relation', endpoints });
  removeUnits(draft, draft.live.units.get(name) ?? []);
  draft.record({ kind: 'remove-application', application: name });
}

function removeMachine(draft: Draft, id: string, force: boolean): void {
  const machine = findMachine(draft, id, `remove machine ${id}`);
  const held = [
    ...unitsWithin(machine).flatMap(({ name, everywhere }) => (everywhere ? [] : name)),
    ...machine.containers.map((container) => `container ${container.id}`),
  ];
  if (held.length > 0 && !force) {
    throw new BilletError(
      'conflict',
      `cannot remove machine ${id}: it holds ${listOf(held)}; empty it first, or add --force to remove all that is on it`,
    );
  }
  draft.removeMachine(machine);
  release(draft, [machine]);
}

function replace(draft: Draft, names: string[], ids: string[]): void {
  const units = names.map((name) => findUnit(draft, name, `replace ${name}`));
  const machines = ids.map((id) => findMachine(draft, id, `replace machine ${id}`));
  for (const machine of machines) draft.removeMachine(machine);
  for (const unit of units) draft.removeUnit(unit);
  release(draft, [...machines, ...units.flatMap(({ machine, everywhere }) => (everywhere ? [] : machine))]);
  rebuild(draft);
}

/** The application whose count is to change. */
function resizable(draft: Draft, name: string, count: number, least: number, action: string): Application {
  checkApplication(draft, name, action);
  if (!Number.isInteger(count) || count < least) {
    throw new BilletError(
      'invalid',
      `cannot ${action}: ${count} is not a count of units; give a whole number, ${least} or more`,
    );
  }
  const application = draft.application(name);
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

function scale(draft: Draft, name: string, count: number): void {
  const application = resizable(draft, name, count, 0, `scale ${name}`);
  const units = (draft.live.units.get(name) ?? []).toSorted((a, b) => (a.slot ?? a.number) - (b.slot ?? b.number));
  if (count > units.length) addUnits(draft, name, application, count - units.length, []);
  else removeUnits(draft, units.slice(count).reverse());
}

/** `blueprint` is the one last deployed. */
export function planEdit(blueprint: Blueprint, model: Model, edit: Edit, supply: AvailableHosts = {}): Plan {
  const draft = new Draft(blueprint, model, supply);
  switch (edit.kind) {
    case 'add-unit': {
      const { application: name, count, to } = edit;
      addUnits(draft, name, resizable(draft, name, count, 1, `add a unit of ${name}`), count, to);
      break;
    }
    case 'scale':
      scale(draft, edit.application, edit.count);
      break;
    case 'remove-unit':
      removeUnits(
        draft,
        edit.units.map((name) => findUnit(draft, name, `remove ${name}`)),
      );
      break;
    case 'remove-application':
      removeApplication(draft, edit.application);
      break;
    case 'remove-machine':
      removeMachine(draft, edit.machine, edit.force);
      break;
    case 'replace':
      replace(draft, edit.units, edit.machines);
      break;
  }
  return draft.finish();
}
