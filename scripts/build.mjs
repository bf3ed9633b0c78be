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
  'agent-main': 'src/agent/main.ts',
};

// What a program loads with import() is a part of its own, so that `status` does not parse a
// YAML reader, nor the agent a Puppet compiler, nor the controller the client of a cloud that it does not use.
const OWNERS = { billet: ['cli'], agent: ['agent'], controller: ['api', 'providers', 'store'] };
const parts = {};
const separateParts = {
  name: 'separate-parts',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ kind, path, importer, resolveDir }) => {
      const owner = Object.keys(OWNERS).find((program) =>
        OWNERS[program].some((folder) => importer.startsWith(resolve('src', folder))),
      );
      if (kind !== 'dynamic-import' || !owner) return undefined;
      const name = `${owner}-${basename(path, '.ts')}`;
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
for (let todo = Object.entries(programs); todo.length > 0; ) {
  for (const [name, text] of await bundle(todo)) files.set(name, text);
  todo = Object.entries(parts).filter(([name]) => !files.has(`${name}.cjs`));
}

/** Becomes the agent's program. The agent must be one file, so its parts are strings in it, compiled on first use. */
function runParts(sources) {
  const modules = {};
  const load = (path) => {
    if (!(path in sources)) return require(path);
    if (!modules[path]) {
      modules[path] = { exports: {} };
      const run = require('node:vm').compileFunction(sources[path], ['module', 'exports', 'require'], {
        filename: path,
      });
      run(modules[path], modules[path].exports, load);
    }
    return modules[path].exports;
  };
  load('./agent-main.cjs');
}
const agentParts = [...files].filter(([name]) => name.startsWith('agent-'));
for (const [name] of agentParts) files.delete(name);
files.set(
  'agent.cjs',
  `(${runParts})(${JSON.stringify(Object.fromEntries(agentParts.map(([name, text]) => [`./${name}`, text])))});\n`,
);

const { outputFiles: page } = await build({
  entryPoints: ['main.tsx', 'styles/index.css', 'index.html'].map((file) => ({
    in: `src/console/${file}`,
    out: 'console',
  })),
  outdir: 'dist',
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  loader: { '.html': 'copy' },
  write: false,
});
for (const { path, text } of page) files.set(basename(path), text);

const read = (name) => (existsSync(`dist/${name}`) ? readFileSync(`dist/${name}`, 'utf8') : undefined);
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const runtime = [...files.keys()].filter((name) => /^(controller|agent|console)/.test(name)).sort();
const id = createHash('sha256')
  .update(`${version}${runtime.map((name) => files.get(name)).join('')}`)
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
