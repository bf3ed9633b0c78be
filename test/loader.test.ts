import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BILLET, billet, ROOT, scratch } from './support/billet.ts';

function copy() {
  const dist = scratch();
  cpSync(join(ROOT, 'dist'), dist, { recursive: true });
  const edit = (name, from, to) =>
    writeFileSync(join(dist, name), readFileSync(join(dist, name), 'latin1').replace(from, to), 'latin1');
  return { dist, edit, help: async () => (await billet(['--help'], { program: join(dist, 'billet.cjs') })).stdout };
}

function usesBytecode(loader, name = 'billet-main.cjs') {
  const script = `const { compile, readBundle } = require(process.argv[1]); compile(readBundle(process.argv[2])).cachedDataRejected`;
  return (
    execFileSync(process.execPath, ['-p', script, loader, join(loader, '..', name)], { encoding: 'utf8', env: {} }) ===
    'false\n'
  );
}

test('Node takes the bytecode that the build saved', () => {
  for (const name of ['billet-main.cjs', 'billet-deploy.cjs', 'controller-main.cjs'])
    expect(usesBytecode(BILLET, name), name).toBe(true);
});

test('the agent starts from the bytecode that it carries', () => {
  const folder = scratch();
  const spy = `const { Script } = vm;
    vm.Script = class extends Script { constructor(...given) { super(...given); console.log(this.cachedDataRejected); } };
    process.argv.splice(1, 0, ${JSON.stringify(join(ROOT, 'dist/agent.cjs'))});
    require(process.argv[1]);
    fs.watch(process.argv[3], (_, name) => name === 'socket' && process.exit());`;
  const printed = execFileSync(process.execPath, ['-e', spy, 'serve', folder], {
    encoding: 'utf8',
    env: { INVOCATION_ID: '1' },
  });
  // Only its second bundle, the server, has any.
  expect(printed).toBe('undefined\nfalse\n');
});

test('bytecode never stands in for other source of the same length', async () => {
  const { edit, help } = copy();
  edit('billet-main.cjs', 'Deploys applications', 'Employs applications');
  expect(await help()).toContain('Employs applications');
});

test("runs with another Node's bytecode, or with none", async () => {
  const { dist, edit, help } = copy();
  edit('billet-main.cjs.cache', /^v\d\d/, 'v00');
  expect(usesBytecode(join(dist, 'billet.cjs'))).toBe(false);
  expect(await help()).toContain('Deploys applications');
  rmSync(join(dist, 'billet-main.cjs.cache'));
  expect(await help()).toContain('Deploys applications');
});
