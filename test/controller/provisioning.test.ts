import { expect, test } from 'vitest';
import { createResource } from '../../src/controller/provisioning/create.ts';
import { nextNetworkAction } from '../../src/controller/provisioning/machine/network.ts';
import { nextMachineAction } from '../../src/controller/provisioning/machine/reconciler.ts';
import { releaseToken } from '../../src/controller/provisioning/release.ts';
import { nextSweep, tombstoneReconciler } from '../../src/controller/provisioning/tombstones.ts';
import { envOf, lostFor, machineRecord, server, stateOf } from './support.ts';

const revisions = [{ applications: { web: server({ expose: ['main'] }) } }];
const UNCREATED = { instance: undefined, agent: undefined };
const occupied = { units: { 'web/0': { removing: true } } };
const inCloud = (ports) => ({ createRequest: { account: 'a', sharedToken: 'f', checkpoint: {}, firewall: { ports } } });

test.for([
  ['is new', UNCREATED, {}, 'create'],
  ['could not be created', { ...UNCREATED, ...lostFor(1) }, {}, 'create'],
  ['was rejected', { ...UNCREATED, lastError: { refused: true } }, {}, undefined],
  ['has been created', { agent: undefined }, {}, 'connect'],
  ['is connected', {}, {}, undefined],
  ['is lost', lostFor(1), {}, 'connect'],
  ['was terminated', { ...lostFor(1), terminated: true }, {}, undefined],
  ['has a port to open', inCloud([]), { units: { 'web/0': {} } }, 'update-firewall'],
  ['has its ports open', inCloud([8080]), { units: { 'web/0': {} } }, undefined],
  ['is to be released', { releasing: true }, {}, 'release'],
  ['is to be released and was never created', { releasing: true, ...UNCREATED }, {}, 'release'],
  ['is to be released after its unit', { releasing: true }, occupied, undefined],
  ['needs its agent to remove its unit', { releasing: true }, { ...occupied, disconnected: ['0'] }, 'connect'],
  ['has a unit that no agent ever got', { releasing: true, agent: undefined }, occupied, undefined],
  ['was terminated with its unit', { releasing: true, terminated: true }, occupied, 'delete-children'],
])('what is done for a machine that %s', async ([, machine, rest, expected]) => {
  const state = await stateOf({ revisions, machines: { 0: machine }, ...rest });
  expect(nextMachineAction(state, '0')?.kind).toBe(expected);
});

test('a container is created only while its host is connected', async () => {
  const next = async (disconnected) =>
    nextMachineAction(await stateOf({ revisions, machines: { 0: {}, '0/lxd/0': UNCREATED }, disconnected }), '0/lxd/0');
  expect([await next([]), await next(['0'])]).toEqual([{ kind: 'create' }, undefined]);
});

test('a host is told its peers once, again when one comes, and only if there have been containers', async () => {
  const machines = { 0: {}, '0/lxd/0': {} };
  expect(nextNetworkAction(await stateOf({ revisions, machines: { 0: {} } }), '0')).toBeUndefined();
  const state = await stateOf({ revisions, machines, deployment: { counters: { containers: { '0/lxd': 1 } } } });
  state.agents.get('0').delivered.set('network', nextNetworkAction(state, '0').version);
  expect(nextNetworkAction(state, '0')).toBeUndefined();
  await state.update((tx) => tx.put('machines', machineRecord('1')));
  expect(nextNetworkAction(state, '0').kind).toBe('set-peers');
});

test("an abandoned host's token is swept after its container's", async () => {
  const host = machineRecord('0');
  const tombstones = [
    { id: 'host', resource: host },
    { id: 'container', resource: machineRecord('0/lxd/0'), parent: host.instance },
  ];
  const state = await stateOf({ revisions, tombstones });
  expect([nextSweep(state, 'host'), nextSweep(state, 'container')]).toEqual([undefined, { kind: 'sweep' }]);
  await state.update((tx) => tx.delete('tombstones', 'container'));
  expect(nextSweep(state, 'host')).toEqual({ kind: 'sweep' });
});

test('no resource of another kind is leaked when its create request arrives late', async () => {
  const inCloud = new Set();
  const disks = {
    create: () => Promise.reject(new Error('no answer')),
    release: async ({ token }) => void inCloud.delete(token),
  };
  const kind = { table: 'disks', provisionerOf: (provider) => provider.disks, specOf: () => ({}), parentOf() {} };
  const openProvider = async () => ({ disks, cloud: { account: async () => 'a' } });
  const env = envOf({ openProvider, store: { identity: { id: 'store' } } });
  const state = await stateOf({ revisions, env });
  const context = { env, state, signal: new AbortController().signal, credentials: { get: () => ({}) } };
  await state.update((tx) => tx.put('disks', { id: 'data', token: 't', releasing: false }));

  await expect(createResource(context, kind, state.get('disks', 'data'))).rejects.toThrow('no answer');
  await releaseToken(context, kind, state.get('disks', 'data'), (tx) => tx.delete('disks', 'data'));
  expect([state.all('disks'), state.get('tombstones', 't').kind]).toEqual([[], 'disks']);

  inCloud.add('t');
  await tombstoneReconciler(context, { disks: kind }).run({ kind: 'sweep' }, 't');
  expect(inCloud.size).toBe(0);
});
