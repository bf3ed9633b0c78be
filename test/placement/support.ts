// Blueprints and models in a line each, for tests of the planner itself.

import { parsePlacement } from '../../src/model/blueprint/placement.ts';
import { applicationOf, hostOf } from '../../src/model/names.ts';
import { emptyModel } from '../../src/model/plan/plan.ts';
import { mapValues } from '../../src/model/value.ts';
import { plan } from '../../src/planner/plan.ts';

function application({ to = [], units, constraints = '', ports, needs, options = {} }) {
  const native = { kind: 'native', inputs: {}, secrets: {}, options, expose: [], needs: needs ?? {}, workload: {} };
  return {
    units: units ?? (to === 'all' ? 0 : to.length || 1),
    to: to === 'all' ? to : to.map((entry) => parsePlacement(String(entry))),
    constraints,
    protect: false,
    definition:
      ports || needs
        ? { ...native, ports: Object.entries(ports ?? {}).map(([name, port]) => ({ name, port })) }
        : { kind: 'charm', charm: 'ubuntu', options, bindings: {} },
  };
}

/** An application is its settings, or only its `to`. `machines` is a count, or constraints by label. */
export function blueprintOf(machines, applications, { relations = [], location = { type: 'local' } } = {}) {
  const declared = typeof machines === 'number' ? { ...Array(machines).fill('') } : machines;
  return {
    name: 'test',
    location,
    inputs: {},
    secrets: {},
    machines: mapValues(declared, (constraints) => ({ constraints })),
    applications: mapValues(applications, (entry) => application(Array.isArray(entry) ? { to: entry } : entry)),
    relations,
  };
}

/** A model with no history, from `web/0@0 db/3@1/lxd/0`. `machines` gives constraints, and hosts that are idle. */
export function modelOf(placed, machines = {}, relations = []) {
  const units = placed
    .split(/\s+/)
    .filter(Boolean)
    .map((entry) => ({ name: entry.split('@')[0], machine: entry.split('@')[1] }));
  const ids = new Set([...Object.keys(machines), ...units.flatMap(({ machine }) => [hostOf(machine), machine])]);
  return {
    ...emptyModel(),
    machines: [...ids].map((id) => ({ id, constraints: machines[id] ?? '' })),
    applications: Object.fromEntries(units.map(({ name }) => [applicationOf(name), null])),
    units,
    relations,
  };
}

/** The model after a plan, as the controller would store it. */
export function applied(blueprint, model, { changes, labels, slots, counters }) {
  let { machines, units, relations } = model;
  const applications = { ...model.applications };
  for (const { kind, machine, unit, slot, application, endpoints, constraints = '', zone, host } of changes) {
    if (kind === 'add-machine') machines = [...machines, { id: machine, constraints, zone, host }];
    else if (kind === 'add-unit') units = [...units, { name: unit, machine, slot }];
    else if (kind === 'add-relation') relations = [...relations, endpoints];
    else if (kind === 'remove-machine') machines = machines.filter(({ id }) => id !== machine);
    else if (kind === 'remove-unit') units = units.filter(({ name }) => name !== unit);
    else if (kind === 'remove-relation') relations = relations.filter((ends) => `${ends}` !== `${endpoints}`);
    else if (kind === 'remove-application') delete applications[application];
    else applications[application] = blueprint.applications[application];
  }
  return {
    machines: machines.map((machine) => ({ ...machine, label: labels[machine.id] })),
    applications,
    units: units.map((unit) => ({ ...unit, slot: slots[unit.name] ?? unit.slot })),
    relations,
    counters,
  };
}

export function deployed(blueprint, model = emptyModel(), options = {}) {
  return applied(blueprint, model, plan(blueprint, model, options));
}

/** The model without these units. Their machines stay. */
export function without(model, ...names) {
  return { ...model, units: model.units.filter(({ name }) => !names.includes(name)) };
}

/** `+0/lxd/1 +web/2@0/lxd/1 -db/0 ~db +[a:x b:y]` */
export function brief({ changes }) {
  return changes
    .map(({ kind, machine, unit, application, endpoints }) => {
      const what = unit ?? machine ?? application ?? `[${endpoints.join(' ')}]`;
      return { a: '+', u: '~', r: '-' }[kind[0]] + what + (kind === 'add-unit' ? `@${machine}` : '');
    })
    .join(' ');
}
