import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { billet, scratch, writeFiles } from '../support/billet.ts';

/** Writes the files to a directory and applies there. In them, `@/` stands for that directory, which messages leave out. */
export async function apply(files, { args = ['site.pp'], env = {} } = {}) {
  const root = scratch();
  const placed = Object.entries(files).map(([name, text]) => [
    name,
    typeof text === 'string' ? text.replaceAll('@/', `${root}/`) : text,
  ]);
  writeFiles(root, Object.fromEntries(placed));
  const { code, stdout, stderr } = await billet(['apply', '--modulepath', 'modules', ...args], {
    cwd: root,
    env: { BILLET_HOME: join(root, 'home'), ...env },
  });
  return {
    code,
    root,
    output: (stdout + stderr).replaceAll(`${root}/`, ''),
    read: (name) => readFileSync(join(root, name), 'utf8'),
  };
}
