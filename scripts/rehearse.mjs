// Prints bytecode for only those functions of `deploy` that an example needs. Reading the rest would take longer than
// compiling the few of them that another file needs.
import { createRequire } from 'node:module';
import { resolve } from 'node:path';

// With no other variable, and a home that cannot exist, it reads the file and then fails to reach any controller.
process.env = { BILLET_HOME: '/dev/null/home' };
const require = createRequire(resolve('dist/billet.cjs'));
const filename = resolve('dist/billet-deploy.cjs');
const script = require('./billet.cjs').compile({ filename, source: require('node:fs').readFileSync(filename) });
const module = { exports: {} };
script.runInThisContext()(module.exports, require, module, filename, resolve('dist'));
await module.exports.deploy('examples/demo', {}).catch(() => {});
process.stdout.write(script.createCachedData());
