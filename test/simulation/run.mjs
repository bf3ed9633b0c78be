// `npm run simulate`: builds the simulation with billet's sources, and runs it. See docs/simulation.md.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { HANDICAPS, SAFEGUARDS } from './safeguards.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const { without } = parseArgs({ options: { without: { type: 'string' } }, strict: false }).values;
if (without !== undefined && !Object.hasOwn(SAFEGUARDS, without)) {
  console.error(`There is no safeguard "${without}"; choose from ${Object.keys(SAFEGUARDS).join(', ')}.`);
  process.exit(2);
}

const cuts = new Set(HANDICAPS.concat(SAFEGUARDS[without] ?? []));
const cutting = {
  name: 'cutting',
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      let contents = readFileSync(path, 'utf8');
      for (const cut of cuts) {
        if (relative(ROOT, path) !== cut.file || !cut.find.test(contents)) continue;
        contents = contents.replace(cut.find, cut.put);
        cuts.delete(cut);
      }
      return { contents, loader: 'ts' };
    });
  },
};

// Under node_modules, where it finds SQLite's addon.
mkdirSync(join(ROOT, 'node_modules/.cache'), { recursive: true });
const folder = mkdtempSync(join(ROOT, 'node_modules/.cache/simulation-'));
try {
  const outfile = join(folder, 'simulation.cjs');
  const entryPoints = [join(ROOT, 'test/simulation/main.ts')];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', external: ['libsql'], plugins: [cutting] });
  for (const { file, find } of cuts) throw new Error(`${file} no longer has ${find}; mend safeguards.mjs`);
  const flags = [...process.execArgv, '--min-semi-space-size=32', '--single-threaded-gc'];
  const { status } = spawnSync(process.execPath, [...flags, outfile, ...process.argv.slice(2)], { stdio: 'inherit' });
  process.exitCode = status ?? 2;
} finally {
  rmSync(folder, { recursive: true });
}
