import { expect, test, vi } from 'vitest';
import { UnitStore } from '../../src/agent/progress/unit-store.ts';
import { Units } from '../../src/agent/units.ts';
import { scratch } from '../support/billet.ts';

const PROGRESS = { initial: { removing: false }, shape: {}, canReset: () => true };
const SPEC = { revision: 1, address: '', ports: [], options: {}, secrets: [] };

/** A kind whose units only store their assignments. */
function kindOf(name, owns) {
  const open = ({ stateDir }) => ({
    kind: name,
    ensure: (assignment) => new UnitStore(stateDir, PROGRESS).accept(assignment),
    remove: async () => ({ warnings: [`removed as ${name}`] }),
  });
  return { owns, load: vi.fn(async () => open) };
}

function agentIn(agentDir) {
  const special = kindOf('special', (spec) => spec?.special === true);
  const kinds = [special, kindOf('plain', () => true)];
  return { special, units: new Units({ agentDir, kinds, blobs: {}, publish: async () => {} }) };
}

function assignment(id, spec) {
  return { id, name: `web/${id}`, dir: '', digest: id, stopped: false, restart: 0, spec: { ...SPEC, ...spec } };
}

test('the first kind that owns a spec runs it, under the next agent too, and is loaded only then', async () => {
  const agentDir = scratch();
  const { units, special } = agentIn(agentDir);
  await units.ensure(assignment('0'));
  expect(special.load).not.toHaveBeenCalled();
  await Promise.all(['1', '2'].map((id) => units.ensure(assignment(id, { special: true }))));
  expect(special.load).toHaveBeenCalledOnce();

  const next = agentIn(agentDir).units;
  await next.load();
  expect(['0', '1', '2'].map((id) => next.get(id).kind)).toEqual(['plain', 'special', 'special']);
});

test('a unit that the agent does not know is removed by the kind that needs no spec', async () => {
  const { units } = agentIn(scratch());
  expect(await units.remove({ id: 'a', name: 'web/0', dir: '' })).toEqual({ warnings: ['removed as plain'] });
  expect(units.all()).toEqual([]);
});
