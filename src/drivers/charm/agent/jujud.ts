// `charmhelpers` learns Juju's version by running `jujud` from a fixed path, so a charm that includes it needs a stub
// there.
import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isRoot } from '../../../system/processes/users.ts';
import { JUJU_VERSION } from './context.ts';

const TOOLS = '/var/lib/juju/tools';
/** Each unit gets a stub of its own, because several agents may share a host. */
const PREFIX = 'machine-billet-';

export function installJujudStub(unit: string, charmPaths: string[]): void {
  const program = join(TOOLS, PREFIX + unit, 'jujud');
  if (!isRoot() || existsSync(program) || !charmPaths.some((path) => path.includes('charmhelpers'))) return;
  const isReal = (name: string): boolean => !name.startsWith(PREFIX) && existsSync(join(TOOLS, name, 'jujud'));
  if (existsSync(TOOLS) && readdirSync(TOOLS).some(isReal)) return;
  mkdirSync(dirname(program), { recursive: true });
  writeFileSync(program, `#!/bin/sh\necho ${JUJU_VERSION}\n`, { mode: 0o755 });
}

export function removeJujudStub(unit: string): void {
  const directory = join(TOOLS, PREFIX + unit);
  if (!existsSync(directory)) return;
  rmSync(directory, { recursive: true, force: true });
  try {
    for (const parent of [TOOLS, dirname(TOOLS)]) rmdirSync(parent);
  } catch {
    // The parent directory holds something else, and stays.
  }
}
