// Builds a deployment's state from plain records, for tables of the controller's decisions. Nothing here does I/O.
import { createHash } from 'node:crypto';
import { Connection } from '../../src/controller/engine/connections.ts';
import { LiveState } from '../../src/controller/engine/live-state.ts';
import { desiredOf } from '../../src/controller/views/unit/assignment.ts';
import { lifecycleOf } from '../../src/controller/views/unit/lifecycle.ts';
import { DRIVERS } from '../../src/drivers/control-drivers.ts';
import { applicationOf, numberOf } from '../../src/model/names.ts';
import { flagsOf, versionOf } from '../../src/model/unit.ts';
import { LocationRegistry } from '../../src/providers/traits.ts';
import { Transaction } from '../../src/store/state/transaction.ts';
import { readWritten } from '../support/blueprint.ts';

export const NOW = 10_000_000;
export const MINUTE = 60_000;
export const LOCATION = { type: 'tabled' };

export const server = (rest = {}) => ({ ports: { main: 8080 }, service: { start: 'serve' }, ...rest });
/** A machine's last error, from that long ago. */
export const lostFor = (ms) => ({ lastError: { message: 'no route', since: NOW - ms, tried: NOW, refused: false } });
export const draining = (done = false) => ({ inService: false, drain: { deadline: NOW + 1000, done } });
export const STOPPED = { stopped: true, report: { stopped: true, state: 'stopped', serving: false } };
export const FAILED = { state: 'failed', message: 'it exited', serving: false };

export function envOf(overrides = {}) {
  let draws = 0;
  return {
    clock: { now: () => NOW, after: () => () => {} },
    random: (bytes) => String(++draws).padStart(bytes * 2, '0'),
    vault: {
      seal: (text) => text,
      open: (text) => text,
      digest: (text) => createHash('sha256').update(text).digest('hex').slice(0, 12),
    },
    drivers: DRIVERS,
    locationTypes: new LocationRegistry([{ name: LOCATION.type, mutableSettings: [] }]),
    log: {
      info() {},
      error({ err }) {
        throw err;
      },
    },
    ...overrides,
  };
}

/** Reads a blueprint that is written as an object. One that is already read, and so has a location, is left as it is. */
export async function blueprintOf(written) {
  return written.location ? written : readWritten({ name: 'shop', ...written }, LOCATION);
}

/**
 * `revisions` are blueprints, numbered from 1. The other keys give what differs from a healthy deployment, in which the
 * last revision is being rolled out by `op0`, the first is good, and each unit is ready at the first on a connected machine of its own.
 * A unit's `report` is laid over the report of such a unit, and `null` stands for none.
 */
export async function stateOf(given) {
  const { revisions, units = {}, disconnected = [], uncontacted = [], env = envOf() } = given;
  const blueprints = await Promise.all(revisions.map(blueprintOf));
  const unitRecords = Object.entries(units).map(([id, fields], index) => unitRecord(id, String(index), fields));
  const shared = recordsBesideUnits(given, blueprints, unitRecords);
  const open = (records) => {
    const writes = Object.entries({ ...shared, units: records }).flatMap(([table, rows]) =>
      rows.map((after) => ({ table, id: after.id, after })),
    );
    return new LiveState(env, { commit: async () => {} }, 'shop', writes);
  };

  // A report repeats the assignment that its agent took, so that is computed first, from the unit as it was then.
  const earlier = open(unitRecords.map(asLastReported));
  const state = open(unitRecords.map((unit) => withReport(unit, desiredOf(earlier, unit.id).assignment)));
  for (const { id, agent } of shared.machines) {
    if (!agent || uncontacted.includes(id)) continue;
    const isDown = disconnected.includes(id) || state.get('machines', id).lastError;
    const connection = isDown ? undefined : new Connection({});
    for (const { uid, report } of state.all('units')) if (report) connection?.delivered.set(uid, versionOf(report));
    state.agents.set(id, connection);
  }
  return state;
}

function recordsBesideUnits(given, blueprints, units) {
  const { deployment, applications = {}, machines = {}, tombstones = [] } = given;
  const revision = blueprints.length;
  const latest = blueprints.at(-1);
  const counters = { machines: 10, containers: {}, units: {} };
  const record = { id: 'shop', location: LOCATION, origin: '', revision, lastRevision: revision, goodRevisions: [1] };
  const application = (id) => {
    const before = blueprints[0].applications[id];
    const isChanged = JSON.stringify(before) !== JSON.stringify(latest.applications[id]);
    const wanted = isChanged ? revision : 1;
    return { id, revision: wanted, good: before && 1, preconditionsMet: wanted, ...applications[id] };
  };
  const applicationRecords = Object.keys(latest.applications).map(application);
  const changed = applicationRecords.filter((one) => one.revision !== one.good);
  const rollout = revision > 1 && given.rollout !== null ? rolloutRecord(changed, given.rollout) : undefined;
  const { operations = rollout?.operation ? [{}] : [] } = given;
  const machineIds = new Set([...units.map(({ machine }) => machine), ...Object.keys(machines)]);
  return {
    deployments: [
      {
        ...record,
        relations: latest.relations,
        counters,
        destroying: false,
        healedAt: [],
        secrets: {},
        rollout,
        ...deployment,
      },
    ],
    revisions: blueprints.map((blueprint, index) => ({ id: String(index + 1), blueprint, createdAt: 0 })),
    applications: applicationRecords,
    machines: [...machineIds].map((id) => ({ ...machineRecord(id), ...machines[id] })),
    operations: operations.map((operation, index) => ({ ...RUNNING, id: `op${index}`, ...operation })),
    tombstones,
  };
}

function rolloutRecord(changed, fields) {
  const applications = Object.fromEntries(changed.map(({ id, good }) => [id, { from: good }]));
  const from = { revision: 1, secrets: {} };
  return { state: 'running', operation: 'op0', from, applications, failingBefore: [], ...fields };
}

const RUNNING = { kind: 'deploy', state: 'running', scope: 'all', startedAt: NOW, warnings: [], addedMachines: [] };

export function machineRecord(id) {
  const instance = { id: `i-${id}`, address: `host-${id}`, sharesHost: false, agentDir: '/agent', unitsDir: '/units' };
  return { id, constraints: '', token: `token-${id}`, releasing: false, instance, agent: { pid: 1, facts: {} } };
}

function unitRecord(id, machine, fields) {
  const flags = {
    stopped: false,
    removing: false,
    inService: fields.report !== null && fields.report?.serving !== false,
  };
  const counts = { restart: 0, restartsAsked: 0, attempt: 0, lastEvent: 0 };
  const hasRun = fields.report !== null || undefined;
  return { id, uid: `uid-${id}`, machine, slot: numberOf(id), revision: 1, hasRun, ...counts, ...flags, ...fields };
}

function asLastReported({ report, ...unit }) {
  const { revision = unit.revision, restart = unit.restart, stopped = false } = report ?? {};
  const lifecycle = { removing: false, newerThanStore: undefined, drain: undefined, batchStep: undefined };
  return { ...unit, ...lifecycle, revision, restart, stopped, report: { stopped: false, restartKey: '' } };
}

function withReport(unit, assignment) {
  if (unit.report === null) return { ...unit, report: undefined };
  const { digest, stopped, restart, spec } = assignment ?? {};
  const taken = {
    digest,
    stopped,
    restart,
    ...flagsOf(assignment),
    revision: spec?.revision,
    restartKey: spec?.restartKey,
  };
  const condition = { busy: false, state: 'ready', serving: true, message: '', output: [], steps: [], restarts: 0 };
  return { ...unit, report: { id: unit.uid, name: unit.id, ...taken, ...condition, ...unit.report } };
}

/** The records as a rule or a transition would leave them. The state itself does not change. */
export function after(state, change) {
  const tx = new Transaction(state);
  change(state, tx);
  return tx;
}

/** An application's units, in slot order, each with its state and revision, as in `updating@2`. */
export function lifecycles(view, application = 'web') {
  const units = view.all('units').filter(({ id }) => applicationOf(id) === application);
  return units.sort((a, b) => a.slot - b.slot).map((unit) => `${lifecycleOf(unit)}@${unit.revision}`);
}

export function progressOf(collection, id) {
  const { state, phase, message } = collection.get(id).progress;
  return [state, phase, message].filter(Boolean).join(', ');
}
