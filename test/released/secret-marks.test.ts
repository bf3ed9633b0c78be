// 0.1.0 marked fewer things as secret. Marking more must not restart a service that it started.
import { expect, test } from 'vitest';
import { hashOf } from '../../src/drivers/native/agent/spec-hash.ts';
import { NativeStore } from '../../src/drivers/native/agent/store.ts';
import { restartCauses } from '../../src/drivers/native/control/restart-causes.ts';
import { canonical } from '../../src/model/value.ts';
import { scratch } from '../support/billet.ts';

function specOf(parameters, rest = {}, secrets = []) {
  const notify = [{ type: 'unit', title: 'service' }];
  const resources = [{ type: 'file', title: 'a', parameters: { content: 'secret', ...parameters }, notify, ...rest }];
  const workload = { service: { start: 'run' }, resources, hooks: {} };
  return { revision: 1, address: '127.0.0.1', ports: [], options: {}, workload, secrets };
}

const UNIT = { id: 'a', name: 'web/0', dir: '/srv/web', digest: 'a', stopped: false, restart: 0 };
const MARKED = specOf({}, { holdsSecret: true }, ['secret']);

test("a resource's mark is no cause for a restart", () => {
  expect(canonical(restartCauses(MARKED, '/'))).toBe(canonical(restartCauses(specOf({}), '/')));
});

test.each([
  ['nothing marked', specOf({}), true],
  ['the mode 0600', specOf({ mode: '0600' }, {}, ['secret']), true],
  ['another mode', specOf({ mode: '0640' }), false],
  ['other content', specOf({ content: 'other' }), false],
  ['another revision', { ...MARKED, revision: 2 }, false],
])('whether a unit converges again for marks, after an assignment with %s', (_name, spec, isConverged) => {
  const directory = scratch();
  const old = new NativeStore(directory);
  old.accept({ ...UNIT, spec });
  old.update({ converged: hashOf(spec) });
  const store = new NativeStore(directory);
  store.accept({ ...UNIT, spec: MARKED });
  expect(store.progress.converged === hashOf(MARKED)).toBe(isConverged);
});
