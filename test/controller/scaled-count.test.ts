import { expect, test } from 'vitest';
import { keptCount } from '../../src/controller/commands/planning.ts';
import { blueprintOf, server, stateOf } from './support.ts';

const fixed = (units) => server({ units });
const scaling = (units, min = 1) =>
  server({ units, metrics: { load: { command: 'load' } }, scale: { min, max: 9, metric: 'load', above: 2, below: 1 } });

test.for([
  ['is kept by the same blueprint', scaling(3), scaling(3), 5],
  ['is kept when only the minimum changes', scaling(undefined), scaling(undefined, 2), 5],
  ['gives way to a later "units"', scaling(3), scaling(4), undefined],
  ['is not kept if the application did not scale itself then', fixed(3), scaling(3), undefined],
  ['is not kept if it does not now', scaling(3), fixed(3), undefined],
])('the count that scaling chose %s', async ([, last, next, expected]) => {
  const state = await stateOf({ revisions: [{ applications: { web: last } }], applications: { web: { scaledTo: 5 } } });
  const { applications } = await blueprintOf({ applications: { web: next } });
  expect(keptCount(state, 'web', applications.web)).toBe(expected);
});
