import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRoot } from '../../system/users.ts';
import { JUJU_VERSION } from './context.ts';

const TOOLS = '/var/lib/juju/tools';

/** `charmhelpers` learns Juju's version by running its agent from a fixed path. Only a charm that holds it gets one. */
export function standInForJujud(charmPaths: string[]): void {
  if (!isRoot() || !charmPaths.some((path) => path.includes('charmhelpers'))) return;
  if (existsSync(TOOLS) && readdirSync(TOOLS).some((name) => existsSync(join(TOOLS, name, 'jujud')))) return;
  mkdirSync(join(TOOLS, 'machine-billet'), { recursive: true });
  writeFileSync(join(TOOLS, 'machine-billet/jujud'), `#!/bin/sh\necho ${JUJU_VERSION}\n`, { mode: 0o755 });
}
