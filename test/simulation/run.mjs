// `npm run simulate`: builds the simulation with billet's sources, and runs it. See docs/simulation.md.
import { spawnSync } from 'node:child_process';
import { parseArgs } from 'node:util';
import { withSimulation } from './bundle.mjs';
import { SAFEGUARDS } from './safeguards.mjs';

const { without } = parseArgs({ options: { without: { type: 'string' } }, strict: false }).values;
if (without !== undefined && !Object.hasOwn(SAFEGUARDS, without)) {
  console.error(`There is no safeguard "${without}"; choose from ${Object.keys(SAFEGUARDS).join(', ')}.`);
  process.exit(2);
}

await withSimulation(without, (program) => {
  const args = [...process.execArgv, ...program, ...process.argv.slice(2)];
  process.exitCode = spawnSync(process.execPath, args, { stdio: 'inherit' }).status ?? 2;
});
