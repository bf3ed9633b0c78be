import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { emptyModel } from '../../src/model/plan/plan.ts';
import { planEdit } from '../../src/planner/edits/edit.ts';
import { maxWeightMatching } from '../../src/planner/matching/hungarian.ts';
import { plan } from '../../src/planner/plan.ts';
import { seeded } from '../support/seed.ts';
import { fewestAdditions, freshHosts, isIdle, liveHosts, outline } from './oracle.ts';
import { applied, blueprintOf, deployed, modelOf } from './support.ts';

const RUNS = 400;
// Not alphabetical, so that leaders are not always the first to be placed.
const NAMES = ['mid', 'zed', 'constructor', 'app', 'db', 'web'];
const pick = (items, number) => items[number % items.length];
const number = fc.noBias(fc.nat(9999));

/** Bundles with every form of placement. An application is placed only by those before it, so there is no cycle. */
function bundles({ machines, applications, units }) {
  const entry = fc.tuple(fc.constantFrom('', '', 'lxd:', 'lxd:', 'kvm:'), number, number, number);
  const application = fc.record({
    to: fc.array(entry, { maxLength: units }),
    count: fc.nat(units),
    constraints: fc.constantFrom('', '', 'cores=2'),
  });
  return fc
    .tuple(
      fc.array(fc.constantFrom('', '', 'tags=a', 'tags=b'), { maxLength: machines }),
      fc.array(application, { minLength: 2, maxLength: applications }),
      fc.nat(9),
    )
    .map(([constraints, specs, firstLabel]) => {
      const labels = constraints.map((_, index) => String(firstLabel + index));
      const made = {};
      for (const [index, { to, count, constraints }] of specs.entries()) {
        const leaders = Object.keys(made);
        const slots = leaders.flatMap((name) =>
          Array.from({ length: made[name].units }, (_, slot) => `${name}/${slot}`),
        );
        const forms = [labels, labels, ['new'], leaders, slots].filter((form) => form.length > 0);
        const entries = to.map(([prefix, form, which]) => prefix + pick(pick(forms, form), which));
        made[NAMES[index]] = { to: entries, units: Math.max(count, entries.length), constraints };
      }
      const used = labels.filter((label) =>
        Object.values(made).some(({ to }) => to.some((text) => text.split(':').at(-1) === label)),
      );
      const names = Object.keys(made);
      const relations = names.slice(1).map((name, index) => [`${name}:up`, `${names[index]}:down`]);
      return blueprintOf(Object.fromEntries(used.map((label) => [label, constraints[label - firstLabel]])), made, {
        relations,
      });
    });
}

function shuffled(items, seed) {
  const rank = (index) => (Math.sin(seed * 7.31 + index * 12.9898) * 43758.5453) % 1;
  return [...items.keys()].sort((a, b) => rank(a) - rank(b)).map((index) => items[index]);
}

/** The same model under other machine ids and unit numbers. */
function renumbered(model, seed) {
  const offset = seed % 4;
  const ids = new Map();
  const hosts = model.machines.filter(({ id }) => !id.includes('/'));
  for (const [index, { id }] of shuffled(hosts, seed).entries()) ids.set(id, String(index + offset));
  for (const [index, { id }] of shuffled(model.machines, seed).entries()) {
    const [host, type] = id.split('/');
    if (type) ids.set(id, `${ids.get(host)}/${type}/${index}`);
  }
  const counts = new Map();
  const units = shuffled(model.units, seed).map((unit) => {
    const application = unit.name.split('/')[0];
    counts.set(application, (counts.get(application) ?? offset - 1) + 1);
    return { ...unit, name: `${application}/${counts.get(application)}`, machine: ids.get(unit.machine) };
  });
  const machines = model.machines.map((machine) => ({ ...machine, id: ids.get(machine.id) }));
  return { ...model, machines, units, counters: emptyModel().counters };
}

/** As Juju would show it. */
function forgotten(model) {
  return {
    ...model,
    machines: model.machines.map(({ id, constraints }) => ({ id, constraints })),
    units: model.units.map(({ name, machine }) => ({ name, machine })),
  };
}

function after(blueprint, model, [kind, choice]) {
  const edit = (items, make) =>
    items.length > 0
      ? applied(blueprint, model, planEdit(blueprint, model, { kind, ...make(pick(items, choice)) }))
      : model;
  const names = Object.keys(model.applications);
  switch (kind) {
    case 'remove-unit':
      return edit(model.units, ({ name }) => ({ units: [name] }));
    case 'remove-application':
      return edit(names, (application) => ({ application }));
    case 'remove-machine':
      return edit(model.machines, ({ id }) => ({ machine: id, force: true }));
    case 'scale':
      return edit(names, (application) => ({ application, count: (choice >> 4) % 6 }));
    case 'add-unit': {
      const places = ['new', 'lxd', ...model.machines.flatMap(({ id }) => [id, `lxd:${id}`])];
      return edit(names, (application) => ({ application, count: 2, to: [pick(places, choice >> 4)] }));
    }
    case 'renumber':
      return renumbered(model, choice);
    default:
      return deployed(blueprint, model);
  }
}

const LOSSES = [
  'remove-unit',
  'remove-unit',
  'remove-unit',
  'remove-application',
  'remove-machine',
  'renumber',
  'deploy',
];
const ANYTHING = [...LOSSES, 'add-unit', 'add-unit', 'scale', 'scale'];
const SMALL = { machines: 3, applications: 3, units: 3, histories: RUNS };
/** A large history costs several times as much as a small one, and meets more cases. */
const LARGE = { machines: 6, applications: 6, units: 6, histories: 150 };

/** Checks something of deployments that have been through these kinds of event. */
function forAllHistories(size, kinds, history, check) {
  const steps = fc.array(fc.tuple(fc.constantFrom(...kinds), number), { minLength: 1, maxLength: 10 });
  const remember = history ? (model) => model : forgotten;
  fc.assert(
    fc.property(bundles(size), steps, number, (blueprint, events, seed) => {
      const model = events.reduce((now, event) => remember(after(blueprint, now, event)), deployed(blueprint));
      check(blueprint, model, remember, seed);
    }),
    seeded(size.histories),
  );
}

function additions({ changes }) {
  const count = (kind) => changes.filter((change) => change.kind === kind).length;
  return { units: count('add-unit'), machines: count('add-machine') };
}

const nameOf = ({ label, constraints }) => `${label} ${constraints}`;

test('a fresh deploy has the shape that the placements describe', () => {
  fc.assert(
    fc.property(bundles(LARGE), (blueprint) => {
      expect(outline(liveHosts(deployed(blueprint)), nameOf)).toEqual(outline(freshHosts(blueprint), nameOf));
    }),
    seeded(RUNS),
  );
});

describe.each([
  ['with recorded history', true],
  ['without history', false],
])('%s', (_name, history) => {
  test('a redeploy restores the fresh shape and moves nothing, and a second one is empty', () => {
    forAllHistories(LARGE, LOSSES, history, (blueprint, model, remember) => {
      const repair = plan(blueprint, model);
      const repaired = applied(blueprint, model, repair);
      expect(repair.changes.filter(({ kind }) => !kind.startsWith('add-'))).toEqual([]);
      expect(new Set(repaired.units.map(({ name }) => name)).size).toBe(repaired.units.length);
      expect(new Set(repaired.machines.map(({ id }) => id)).size).toBe(repaired.machines.length);
      // With no history, nothing shows that an idle host with no constraints was the blueprint's.
      const hosts = liveHosts(repaired).filter((host) => history || !isIdle(host));
      const identity = history ? nameOf : undefined;
      expect(outline(hosts, identity)).toEqual(outline(freshHosts(blueprint), identity));
      expect(repaired.relations.toSorted()).toEqual(blueprint.relations.toSorted());
      expect(plan(blueprint, remember(repaired)).changes).toEqual([]);
      if (history) expect([repair.slots, repair.warnings]).toEqual([{}, []]);
    });
  });

  test('after any edits, no slot has two units, and --prune leaves exactly the fresh shape', () => {
    forAllHistories(LARGE, ANYTHING, history, (blueprint, model, remember) => {
      const kept = deployed(blueprint, model);
      for (const { units } of history ? [model, kept] : [kept]) {
        expect(new Set(units.map(({ name, slot }) => `${name.split('/')[0]} ${slot}`)).size).toBe(units.length);
      }
      expect(plan(blueprint, remember(kept)).changes).toEqual([]);
      expect(plan(blueprint, kept).slots).toEqual({});
      const pruned = deployed(blueprint, model, { prune: true });
      expect(outline(liveHosts(pruned))).toEqual(outline(freshHosts(blueprint)));
      expect(plan(blueprint, remember(pruned), { prune: true })).toMatchObject({ changes: [], extra: [] });
    });
  });

  test('the order of keys and of lists in the model does not matter', () => {
    forAllHistories(LARGE, ANYTHING, history, (blueprint, model, _remember, seed) => {
      const mix = (record) => Object.fromEntries(shuffled(Object.entries(record), seed));
      const otherBlueprint = {
        ...blueprint,
        applications: mix(blueprint.applications),
        relations: shuffled(blueprint.relations, seed),
      };
      const otherModel = {
        ...model,
        applications: mix(model.applications),
        machines: shuffled(model.machines, seed),
        units: shuffled(model.units, seed),
        relations: shuffled(model.relations, seed),
      };
      expect(plan(otherBlueprint, otherModel)).toEqual(plan(blueprint, model));
    });
  });

  test('after losses, the plan is as short as exhaustive search finds', () => {
    forAllHistories(SMALL, LOSSES, history, (blueprint, model) => {
      const [ours, best] = [additions(plan(blueprint, model)), fewestAdditions(blueprint, model)];
      expect(ours.units).toBe(best.units);
      // The search knows no labels, so it cannot reuse every idle host that the records can.
      const missing =
        freshHosts(blueprint).flatMap((host) => [host, ...host.containers]).length - model.machines.length;
      expect(ours.machines).toBe(history ? missing : best.machines);
    });
  });
});

test('with units in any place at all, the plan is as short as exhaustive search finds', () => {
  const unit = fc.tuple(
    fc.constantFrom(...NAMES.slice(0, 3)),
    fc.nat(4),
    fc.constantFrom('', '', '/lxd/0', '/lxd/1', '/kvm/0'),
  );
  const hosts = fc.array(fc.constantFrom('', 'tags=a', 'tags=b'), { maxLength: 5 });
  fc.assert(
    fc.property(
      bundles(SMALL),
      fc.array(unit, { maxLength: 14, size: 'max' }),
      hosts,
      (blueprint, units, constraints) => {
        const placed = units.map(([name, host, container], index) => `${name}/${index}@${host}${container}`);
        const model = modelOf(placed.join(' '), { ...constraints });
        expect(additions(plan(blueprint, model))).toEqual(fewestAdditions(blueprint, model));
      },
    ),
    seeded(3 * RUNS),
  );
});

test('after any edits, replacing units and a machine changes nothing but numbers', () => {
  const slotsOf = ({ units }) => units.map(({ name, slot }) => `${name.split('/')[0]} ${slot}`).sort();
  forAllHistories(LARGE, ANYTHING, true, (blueprint, model, _remember, seed) => {
    const units = shuffled(model.units, seed)
      .slice(0, 3)
      .map(({ name }) => name);
    const machines = shuffled(model.machines, seed)
      .slice(0, seed % 2)
      .map(({ id }) => id);
    const next = applied(blueprint, model, planEdit(blueprint, model, { kind: 'replace', units, machines }));
    expect(next.units.filter(({ name }) => units.includes(name))).toEqual([]);
    expect(next.machines.filter(({ id }) => machines.includes(id))).toEqual([]);
    expect(slotsOf(next)).toEqual(slotsOf(model));
    const label = (host) => host.label;
    expect(outline(liveHosts(next), label)).toEqual(outline(liveHosts(model), label));
  });
});

test('add-unit puts back what remove-unit took, as a redeploy would', () => {
  fc.assert(
    fc.property(bundles(LARGE), number, (blueprint, choice) => {
      const whole = deployed(blueprint);
      fc.pre(whole.units.length > 0);
      const model = after(blueprint, whole, ['remove-unit', choice]);
      const application = pick(whole.units, choice).name.split('/')[0];
      const edit = planEdit(blueprint, model, { kind: 'add-unit', application, count: 1, to: [] });
      expect(edit.changes).toEqual(plan(blueprint, model).changes);
    }),
    seeded(RUNS),
  );
});

test('the assignment is the best of all, however loose its bounds', () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 2 }), { minLength: 1, maxLength: 4 });
  const grid = fc.array(fc.noBias(fc.nat(7)), { minLength: 32, maxLength: 32 });
  fc.assert(
    fc.property(sizes, sizes, grid, (rows, columns, numbers) => {
      const weight = (row, column) => numbers[4 * row + column];
      const edges = (row) => {
        const offered = [...columns.keys()].filter((column) => weight(row, column) > 0);
        return {
          columns: offered,
          bounds: offered.map((column) => weight(row, column) + numbers[16 + 4 * row + column]),
        };
      };
      const search = ([row, ...rest], room) =>
        row === undefined
          ? 0
          : Math.max(
              search(rest, room),
              ...room.map((left, column) =>
                left ? weight(row, column) + search(rest, room.with(column, left - 1)) : 0,
              ),
            );

      const pairs = maxWeightMatching({ rows, columns, edges, weight }).flatMap((share, row) =>
        [...share].flatMap(([column, count]) => Array(count).fill([row, column])),
      );
      for (const [side, limits] of [rows, columns].entries()) {
        for (const [index, limit] of limits.entries())
          expect(pairs.filter((pair) => pair[side] === index).length).toBeLessThanOrEqual(limit);
      }
      const singles = rows.flatMap((count, row) => Array(count).fill(row));
      expect(pairs.reduce((sum, pair) => sum + weight(...pair), 0)).toBe(search(singles, columns));
    }),
    seeded(RUNS),
  );
});
