// The scenarios of test/cases/placement, whose README says what is correct.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { expect, test } from 'vitest';
import { readBlueprintFile } from '../../src/cli/commands/blueprint/read-file.ts';
import { readStatus } from '../../src/formats/saved-status.ts';
import { isBilletError } from '../../src/model/errors.ts';
import { plan } from '../../src/planner/plan.ts';
import { billet, ROOT } from '../support/billet.ts';

const CASES = join(ROOT, 'test/cases/placement');
const names = readdirSync(CASES).filter((name) => existsSync(join(CASES, name, 'expected.json')));

/** In the terms of expected.json, where whatever is added is called `new`. */
function outcome(changes) {
  const of = (kind) => changes.filter((change) => change.kind === kind);
  const added = of('add-machine').map(({ machine }) => machine);
  const anonymous = (id) =>
    id
      .split('/')
      .map((part, index, parts) => (added.includes(parts.slice(0, index + 1).join('/')) ? 'new' : part))
      .join('/');
  return {
    add: of('add-unit')
      .map(({ unit, machine }) => `${unit.split('/')[0]}@${anonymous(machine)}`)
      .sort(),
    newMachines: added.filter((id) => !id.includes('/')).length,
    newContainers: added.filter((id) => id.includes('/')).length,
    others: changes.filter(({ kind }) => !kind.startsWith('add-')),
  };
}

function caseOf(name) {
  const directory = join(CASES, name);
  const read = (file) => readFileSync(join(directory, file), 'utf8');
  const { error, add, newMachines, newContainers } = JSON.parse(read('expected.json'));
  const args = existsSync(join(directory, 'args')) ? read('args').trim().split(/\s+/) : [];
  return { directory, read, args, error, expected: { add: add?.toSorted(), newMachines, newContainers, others: [] } };
}

test.for(names)('%s', async (name) => {
  const { directory, read, args, error, expected } = caseOf(name);
  const mapMachines = parseArgs({ args, options: { 'map-machines': { type: 'string' } } }).values['map-machines'];
  const planned = async () => {
    const { blueprint } = await readBlueprintFile(join(directory, 'bundle.yaml'), {});
    return plan(blueprint, readStatus(read('status.json'), 'status.json'), { mapMachines });
  };
  if (error)
    await expect(planned()).rejects.toSatisfy((thrown) => isBilletError(thrown) && thrown.message.includes(error));
  else expect(outcome((await planned()).changes)).toEqual(expected);
});

test.for(['colocated-one-follower-removed', 'map-existing-with-one-override', 'error-placement-cycle'])(
  'through the built command: %s',
  async (name) => {
    const { directory, args, error, expected } = caseOf(name);
    const result = await billet(['plan', 'bundle.yaml', '--against', 'status.json', '--json', ...args], {
      cwd: directory,
    });
    if (error) expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(error) });
    else {
      expect(result.code, result.stderr).toBe(0);
      expect(outcome(JSON.parse(result.stdout).changes)).toEqual(expected);
    }
  },
);
