// 0.1.0 marked fewer things as secret. Marking more must not restart a service that it started.
import { expect, test } from 'vitest';
import { hashOf } from '../../src/agent/progress/spec-hash.ts';
import { Memory } from '../../src/agent/progress/unit-store.ts';
import { restartCauses } from '../../src/controller/restart-key.ts';
import { canonical } from '../../src/model/value.ts';
import { scratch } from '../support/billet.ts';

function specOf(parameters, rest = {}, secrets = []) {
  const notify = [{ type: 'unit', title: 'service' }];
  const resources = [{ type: 'file', title: 'a', parameters: { content: 'secret', ...parameters }, notify, ...rest }];
  return { revision: 1, ports: [], options: {}, workload: { service: { start: 'run' }, resources }, secrets };
}

const MARKED = specOf({}, { holdsSecret: true }, ['secret']);

test("a resource's mark is no cause for a restart", () => {
  expect(canonical(restartCauses(MARKED))).toBe(canonical(restartCauses(specOf({}))));
});

test.each([
  ['nothing marked', specOf({}), true],
  ['the mode 0600', specOf({ mode: '0600' }, {}, ['secret']), true],
  ['another mode', specOf({ mode: '0640' }), false],
  ['other content', specOf({ content: 'other' }), false],
  ['another revision', { ...MARKED, revision: 2 }, false],
])('whether a unit converges again for marks, after orders with %s', (_name, spec, isConverged) => {
  const folder = scratch();
  const old = new Memory(folder);
  old.accept({ spec });
  old.note({ converged: hashOf(spec) });
  const memory = new Memory(folder);
  memory.accept({ spec: MARKED });
  expect(memory.progress.converged === hashOf(MARKED)).toBe(isConverged);
});
