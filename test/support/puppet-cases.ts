import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { BILLET, ROOT } from './billet.ts';

/** Runs the built command on those recordings of Puppet in `folder` that match `only`, and gives the verdict. */
export function replay(folder, only, flags) {
  const command = ['sh', '-c', 'BILLET_HOME=$CASE_STATE exec "$@"', 'sh', process.execPath, BILLET, 'apply', ...flags];
  const env = { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR, ONLY: only };
  return new Promise((resolve) => {
    const args = [join(ROOT, 'test/cases/run-puppet.mjs'), folder, '--', ...command];
    execFile(process.execPath, args, { env }, (_error, stdout, stderr) => resolve(stdout + stderr));
  });
}
