// Runs each *.bench.mjs in this directory, or those named: `npm run bench -- placement`.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';

const SUFFIX = '.bench.mjs';
const known = readdirSync(new URL('.', import.meta.url))
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length));
const asked = process.argv.slice(2);
const unknown = asked.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}"; choose from ${known.join(', ')}.`);
  process.exit(1);
}

// Reading extra certificates more than doubles Node's start, which would flatter every ratio to `node -e 0`.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
console.log(`${cpus().length} cores, ${cpus()[0].model}, Node ${process.version}`);
for (const name of asked.length > 0 ? asked : known) {
  console.log(`\n${name}`);
  const file = fileURLToPath(new URL(name + SUFFIX, import.meta.url));
  if (spawnSync(process.execPath, [file], { stdio: 'inherit', env }).status !== 0) process.exitCode = 1;
}
