#!/usr/bin/env node
// The command line and the controller both begin with this. Their bundles are the files beside it.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { loaderFor } from './bytecode.ts';

export { compile, stampOf } from './bytecode.ts';

const load = loaderFor((name) => [readFileSync(`${__dirname}/${name}`), `${__dirname}/${name}`]);
if (require.main === module) load(`./${basename(__filename, '.cjs')}-main.cjs`);
