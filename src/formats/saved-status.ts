// Reads a saved `billet status --json`, or `juju status` in JSON or YAML, into a model for the planner.
import type { Relation } from '../model/blueprint/blueprint.ts';
import { BilletError, messageOf } from '../model/errors.ts';
import { applicationOf, hostOf, numberOf } from '../model/names.ts';
import { emptyModel, type Model, type ModelMachine } from '../model/plan/plan.ts';
import { isRecord, own } from '../model/value.ts';
import { Problems } from './problems/problems.ts';
import { toValue } from './yaml/node.ts';
import { parseYaml } from './yaml/parse.ts';

type Fields = Record<string, unknown>;
type Refuse = (path: string, expected: string) => never;

const ADVICE = 'save the output of "billet status --json" or "juju status --format=json"';
const MACHINE_ID = /^\d+(\/[a-z]+\/\d+)*$/;
const SECTIONS = ['machines', 'applications', 'services', 'model', 'deployment'];

function parseYamlStatus(text: string, file: string): unknown {
  const problems = new Problems();
  const [document] = parseYaml(file, text, problems);
  problems.throwIfAny();
  return document && toValue(document);
}

function parse(text: string, file: string): unknown {
  const json = text.replace(/^\uFEFF/, '');
  // YAML is accepted because bug reports carry `juju status --format=yaml`. Its `model` key tells it from a bundle.
  if (/^model:/m.test(json)) return parseYamlStatus(json, file);
  try {
    return JSON.parse(json);
  } catch (error) {
    const offset = Number(
      /at position (\d+)/.exec(messageOf(error))?.[1] ?? (/end of JSON/.test(messageOf(error)) ? json.length : 0),
    );
    const before = json.slice(0, offset).split('\n');
    const position = { file, line: before.length, column: (before.at(-1)?.length ?? 0) + 1 };
    const why = json.trim() ? 'it is not valid JSON' : 'the file is empty';
    throw new BilletError('invalid', [
      { position, message: `cannot read the status: ${why}; ${ADVICE}, or write {} for an empty one` },
    ]);
  }
}

/** Juju leaves out a section that is empty, or prints null. */
function entriesOf(value: unknown, path: string, refuse: Refuse): [string, Fields][] {
  if (value === undefined || value === null) return [];
  if (!isRecord(value)) refuse(path, 'an object');
  return Object.entries(value).map(([key, item]) => {
    const fields = item ?? {};
    return isRecord(fields) ? [key, fields] : refuse(`${path}.${key}`, 'an object');
  });
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}

function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function isLeaving({ state, life, 'juju-status': agent }: Fields): boolean {
  const lifecycle = life ?? (isRecord(agent) ? agent.life : undefined);
  return state === 'removing' || state === 'releasing' || lifecycle === 'dying' || lifecycle === 'dead';
}

function machineFrom(id: string, fields: Fields): ModelMachine {
  return {
    id,
    constraints: textOf(fields.constraints) ?? '',
    label: textOf(fields.label),
    zone: textOf(fields.zone) ?? /availability-zone=(\S+)/.exec(textOf(fields.hardware) ?? '')?.[1],
    host: textOf(fields.host),
  };
}

/**
 * Rebuilds relations from a Juju status, which lists each endpoint under its own application, with only the
 * application's name for the other end.
 */
function jujuRelations(applications: [string, Fields][]): Relation[] {
  const byPair = new Map<string, { names: [string, string]; ends: [string[], string[]] }>();
  for (const [name, { relations }] of applications) {
    for (const [endpoint, peers] of Object.entries(isRecord(relations) ? relations : {})) {
      for (const peer of [peers].flat()) {
        const other = textOf(isRecord(peer) ? peer['related-application'] : peer);
        if (other === undefined || other === name) continue;
        const names: [string, string] = name < other ? [name, other] : [other, name];
        const key = `${names} ${isRecord(peer) ? peer.interface : ''}`;
        const pair = byPair.get(key) ?? { names, ends: [[], []] };
        pair.ends[name < other ? 0 : 1].push(`${name}:${endpoint}`);
        byPair.set(key, pair);
      }
    }
  }
  // Where both sides have several endpoints, the status does not say which meets which, so one side is left unnamed.
  return [...byPair.values()].flatMap(({ names, ends }) => {
    const [many, few] = ends[0].length >= ends[1].length ? ([0, 1] as const) : ([1, 0] as const);
    const [only = names[few], ...more] = ends[few];
    return ends[many].map((end): Relation => [end, more.length === 0 ? only : names[few]]);
  });
}

function listedRelations(value: unknown, refuse: Refuse): Relation[] {
  const isPair = (item: unknown): item is Relation =>
    Array.isArray(item) && item.length === 2 && item.every((end) => typeof end === 'string');
  return Array.isArray(value) && value.every(isPair) ? value : refuse('relations', 'a list of pairs of endpoints');
}

function countsOf(value: unknown): Record<string, number> {
  return Object.fromEntries(
    Object.entries(isRecord(value) ? value : {}).filter((entry): entry is [string, number] => isCount(entry[1])),
  );
}

export function readStatus(text: string, file: string): Model {
  const refuse: Refuse = (path, expected) => {
    throw new BilletError('invalid', `cannot read the status ${file}: ${path} should be ${expected}; ${ADVICE}`);
  };
  const status = parse(text, file);
  if (!isRecord(status) || (Object.keys(status).length > 0 && !SECTIONS.some((key) => key in status))) {
    refuse('it', 'an object with "machines" and "applications"');
  }

  // Juju does not show its counters, so they are taken from the highest numbers in use.
  const model = emptyModel();
  const saved = isRecord(status.counters) ? status.counters : {};
  const counters = {
    machines: isCount(saved.machines) ? saved.machines : 0,
    containers: countsOf(saved.containers),
    units: countsOf(saved.units),
  };
  const skipPast = (counts: Record<string, number>, id: string): void => {
    const key = id.slice(0, id.lastIndexOf('/'));
    counts[key] = Math.max(own(counts, key) ?? 0, numberOf(id) + 1);
  };

  /** By machine id: whether the machine stays, or is being removed. */
  const staying = new Map<string, boolean>();
  const addMachine = (id: string, fields: Fields, path: string): boolean => {
    const known = staying.get(id);
    if (known !== undefined) return known;
    if (!MACHINE_ID.test(id)) refuse(path, 'a machine id such as 3 or 3/lxd/0');
    const host = hostOf(id);
    if (host === id) counters.machines = Math.max(counters.machines, Number(id) + 1);
    else skipPast(counters.containers, id);
    const stays = (host === id || addMachine(host, {}, path)) && !isLeaving(fields);
    staying.set(id, stays);
    if (stays) model.machines.push(machineFrom(id, fields));
    addMachines(fields.containers, `${path}.containers`);
    return stays;
  };
  const addMachines = (section: unknown, path: string): void => {
    for (const [id, fields] of entriesOf(section, path, refuse)) addMachine(id, fields, `${path}.${id}`);
  };
  addMachines(status.machines, 'machines');

  const applications = entriesOf(status.applications ?? status.services, 'applications', refuse);
  for (const [application, fields] of applications) {
    for (const [name, unit] of entriesOf(fields.units, `applications.${application}.units`, refuse)) {
      const path = `applications.${application}.units.${name}`;
      if (applicationOf(name) !== application || !/\/\d+$/.test(name)) refuse(path, `named as ${application}/0 is`);
      skipPast(counters.units, name);
      // Juju shows a unit before it has a machine. Such a unit is skipped, since nothing says which slot it is for.
      const machine = textOf(unit.machine);
      if (!machine || !addMachine(machine, {}, `${path}.machine`) || isLeaving(unit) || isLeaving(fields)) continue;
      if (unit.principal) continue;
      model.units.push({ name, machine, slot: isCount(unit.slot) ? unit.slot : undefined });
    }
  }
  const present = applications.filter(([, fields]) => !isLeaving(fields));
  return {
    ...model,
    applications: Object.fromEntries(present.map(([name]) => [name, null])),
    relations: status.relations ? listedRelations(status.relations, refuse) : jujuRelations(present),
    counters,
  };
}
