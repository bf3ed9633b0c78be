// Bundles src/ into dist/. CommonJS, because Node starts it sooner than a module.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { deflateRawSync } from 'node:zlib';
import { build } from 'esbuild';

const programs = {
  billet: 'src/system/loader.ts',
  'billet-main': 'src/cli/main.ts',
  controller: 'src/system/loader.ts',
  'controller-main': 'src/api/main.ts',
  agent: 'src/agent/loader.ts',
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

// See src/agent/loader.ts.
const packed = (name, bytes) => `//${name} ${deflateRawSync(bytes).toString('base64')}\n`;
const agentParts = new Map([...files].filter(([name]) => name.startsWith('agent-')));
for (const [name, text] of agentParts) {
  files.delete(name);
  files.set('agent.cjs', files.get('agent.cjs') + packed(name, text));
}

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

// Only what is on the way to a common command gets bytecode, since it is four times the size.
const compiled = new Map(
  [...files].filter(([name]) => /^(billet-(main|apply|deploy|plan)|controller-main)\./.test(name)),
);

mkdirSync('dist', { recursive: true });
for (const name of readdirSync('dist')) {
  if (!files.has(name) && !compiled.has(name.replace(/\.cache$/, ''))) rmSync(`dist/${name}`, { recursive: true });
}
function replace(name, content, mode = 0o644) {
  writeFileSync(`dist/${name}.new`, content, { mode });
  renameSync(`dist/${name}.new`, `dist/${name}`);
}
const agent = files.get('agent.cjs');
files.delete('agent.cjs');
for (const [name, text] of files) if (read(name) !== text) replace(name, text, text.startsWith('#!') ? 0o755 : 0o644);

const { compile, RUNTIME, stampOf } = createRequire(import.meta.url)('../dist/billet.cjs');
function bytecodeOf(filename, source) {
  // V8 would otherwise compile a function only when it is first called. It saves the flags too, so they must go back.
  setFlagsFromString('--no-lazy');
  const script = compile({ source, filename });
  setFlagsFromString('--lazy');
  return script.createCachedData();
}
const rehearse = () =>
  execFileSync(process.execPath, ['scripts/rehearse.mjs'], {
    env: {},
    maxBuffer: 1 << 26,
  });
for (const [name, text] of compiled) {
  const stamp = stampOf(Buffer.from(text));
  if (read(`${name}.cache`)?.startsWith(stamp.toString())) continue;
  replace(`${name}.cache`, Buffer.concat([stamp, name === 'billet-deploy.cjs' ? rehearse() : bytecodeOf(name, text)]));
}
// The agent carries its own. That is no part of the build's id, since V8 never saves the same bytes twice.
const server = `agent-server.cjs@${RUNTIME}`;
if (!read('agent.cjs')?.startsWith(`${agent}//${server} `))
  replace('agent.cjs', agent + packed(server, bytecodeOf('agent.cjs', agentParts.get('agent-server.cjs'))));
