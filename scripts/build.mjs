// Bundles src/ into dist/. CommonJS, because Node starts it sooner than a module.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, resolve } from 'node:path';
import { build } from 'esbuild';

const programs = {
  billet: 'src/cli/loader.ts',
  'billet-main': 'src/cli/main.ts',
  controller: 'src/api/main.ts',
  agent: 'src/agent/main.ts',
};

// What the command line loads with import() is a file of its own, so that `status` does not parse a YAML reader.
const parts = {};
const separateParts = {
  name: 'separate-parts',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ kind, path, importer, resolveDir }) => {
      if (kind !== 'dynamic-import' || !importer.startsWith(resolve('src/cli'))) return undefined;
      const name = `billet-${basename(path, '.ts')}`;
      parts[name] = resolve(resolveDir, path);
      return { path: `./${name}.cjs`, external: true };
    });
  },
};

async function bundle(entries) {
  const { outputFiles } = await build({
    entryPoints: Object.fromEntries(entries),
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    bundle: true,
    platform: 'node',
    target: 'node20',
    format: 'cjs',
    mainFields: ['module', 'main'],
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    supported: { 'dynamic-import': false },
    plugins: [separateParts],
    write: false,
  });
  return outputFiles.map(({ path, text }) => [basename(path), text]);
}

const files = new Map();
for (let todo = Object.entries(programs).filter(([, path]) => existsSync(path)); todo.length > 0; ) {
  for (const [name, text] of await bundle(todo)) files.set(name, text);
  todo = Object.entries(parts).filter(([name]) => !files.has(`${name}.cjs`));
}

const read = (name) => (existsSync(`dist/${name}`) ? readFileSync(`dist/${name}`, 'utf8') : undefined);
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const id = createHash('sha256')
  .update(`${version}${files.get('controller.cjs')}${files.get('agent.cjs')}`)
  .digest('hex')
  .slice(0, 16);
// The time orders two builds of one version. It stays as it was when nothing changed.
const previous = JSON.parse(read('build.json') ?? '{}');
files.set('build.json', JSON.stringify({ version, id, builtAt: previous.id === id ? previous.builtAt : Date.now() }));

mkdirSync('dist', { recursive: true });
for (const name of readdirSync('dist')) {
  if (!files.has(name.replace(/\.cache$/, ''))) rmSync(`dist/${name}`, { recursive: true });
}
for (const [name, text] of files) {
  if (read(name) === text) continue;
  writeFileSync(`dist/${name}.new`, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  renameSync(`dist/${name}.new`, `dist/${name}`);
}

const { compile } = createRequire(import.meta.url)('../dist/billet.cjs');
const uncached = [...files.keys()].filter(
  (name) => name.startsWith('billet-') && compile(name).script.cachedDataRejected !== false,
);
// Its failure is not the build's: billet runs without bytecode too.
if (uncached.length > 0)
  spawnSync(process.execPath, ['scripts/cache-bytecode.mjs', ...uncached], { stdio: ['ignore', 'ignore', 2] });
