// Bundles the simulation with a copy of billet's sources, from which the cuts of safeguards.mjs are taken.
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { HANDICAPS, SAFEGUARDS } from './safeguards.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** An esbuild plugin that makes each of `cuts`, and takes it out of the set. What remains there matched nothing. */
function cutting(cuts) {
  return {
    name: 'cutting',
    setup(bundler) {
      const names = [...cuts].map(({ file }) => basename(file, '.ts'));
      bundler.onLoad({ filter: new RegExp(`/(${names.join('|')})\\.ts$`) }, ({ path }) => {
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
}

/** Builds the simulation, without the named safeguard if one is given, and calls `use` with Node's arguments for it. */
export async function withSimulation(without, use) {
  const cuts = new Set(HANDICAPS.concat(SAFEGUARDS[without] ?? []));
  // Under node_modules, where the bundle finds SQLite's addon.
  mkdirSync(join(ROOT, 'node_modules/.cache'), { recursive: true });
  const directory = mkdtempSync(join(ROOT, 'node_modules/.cache/simulation-'));
  try {
    const outfile = join(directory, 'simulation.cjs');
    const entryPoints = [join(ROOT, 'test/simulation/main.ts')];
    const plugins = [cutting(cuts)];
    await build({ entryPoints, outfile, bundle: true, platform: 'node', external: ['libsql'], plugins });
    for (const { file, find } of cuts) throw new Error(`${file} no longer has ${find}; fix safeguards.mjs`);
    return await use(['--min-semi-space-size=32', '--single-threaded-gc', outfile]);
  } finally {
    rmSync(directory, { recursive: true });
  }
}
