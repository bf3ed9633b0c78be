// The scenarios of test/cases/placement, whose README says what is correct, through the built command.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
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

test.each(names)('%s', async (name) => {
  const cwd = join(CASES, name);
  const read = (file) => readFileSync(join(cwd, file), 'utf8');
  const { error, add, newMachines, newContainers } = JSON.parse(read('expected.json'));
  const flags = existsSync(join(cwd, 'args')) ? read('args').trim().split(/\s+/) : [];
  const result = await billet(['plan', 'bundle.yaml', '--against', 'status.json', '--json', ...flags], { cwd });
  if (error) expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(error) });
  else {
    expect(result.code, result.stderr).toBe(0);
    expect(outcome(JSON.parse(result.stdout).changes)).toEqual({
      add: add.toSorted(),
      newMachines,
      newContainers,
      others: [],
    });
  }
});
