// Runs esbuild for each program in dist/. Each function gives the program's files, as pairs of a path in dist/ and a text.
import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, transform } from 'esbuild';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const SRC = join(ROOT, 'src/');

/** Identifiers are not minified, so that stack traces can be read. */
const OUTPUT = { platform: 'node', target: 'node20.15', minifyWhitespace: true, minifySyntax: true, lineLimit: 200 };
/** A library's ES modules come first, since esbuild can leave out their unused parts. */
const FOR_NODE = { ...OUTPUT, mainFields: ['module', 'main'] };
const COMMONJS = { format: 'cjs', supported: { 'dynamic-import': false } };
const CJS = { '.js': '.cjs' };
/** The hash keeps a running program from loading a chunk of another build. */
const CHUNK_NAMES = '[name]-[hash]';

/** esbuild gives the chunk of a CommonJS library only a default export, so its other names would fail at run time. */
function refuseCommonJsChunks({ inputs, outputs }) {
  for (const { entryPoint } of Object.values(outputs)) {
    if (inputs[entryPoint]?.format === 'cjs')
      throw new Error(`cannot import() ${entryPoint}, which is CommonJS; import() a file of src/ that re-exports it`);
  }
}

/** A library that is both imported and required would be in its program twice. */
function refuseCopies(results) {
  const seen = new Set();
  for (const input of results.flatMap(({ metafile }) => Object.keys(metafile.inputs))) {
    if (seen.has(input))
      throw new Error(`cannot bundle ${input} twice; use its library by import or by require() alone`);
    seen.add(input);
  }
}

function bundle(options) {
  return build({ absWorkingDir: ROOT, bundle: true, write: false, metafile: true, ...options });
}

function filesOf({ outputFiles }) {
  return outputFiles.map(({ path, text }) => [relative(join(ROOT, 'dist'), path), text]);
}

/** Makes a chunk of each library that src/ loads with `require()`. `libraries` gets a promise of each result, by name. */
function splitRequiredLibraries(outdir, libraries) {
  const setup = ({ onResolve }) =>
    onResolve({ filter: /^[^.]/ }, async ({ path, kind, importer }) => {
      if (kind !== 'require-call' || !importer.startsWith(SRC) || isBuiltin(path)) return undefined;
      if (!libraries.has(path)) {
        const entryPoints = [{ in: path, out: basename(path, '.js') }];
        libraries.set(
          path,
          bundle({ ...FOR_NODE, ...COMMONJS, outExtension: CJS, entryPoints, outdir, entryNames: CHUNK_NAMES }),
        );
      }
      const { outputFiles } = await libraries.get(path);
      return { path: `./${basename(outputFiles[0].path)}`, external: true };
    });
  return { name: 'split required libraries', setup };
}

/**
 * Keeps all that `main` imports in one chunk. esbuild makes a chunk for each set of `import()`s that share some code,
 * which would cut it into dozens of files. So every `import()` is made to share all of it.
 */
function keepMainTogether(main) {
  const setup = ({ onResolve, onLoad }) => {
    onResolve({ filter: /^\..*\.ts$/ }, ({ path, kind, resolveDir }) =>
      kind === 'dynamic-import' ? { path: relative(ROOT, join(resolveDir, path)), namespace: 'lazy' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `import './${main}'; export * from './${path}';`,
      resolveDir: ROOT,
    }));
  };
  return { name: 'keep main together', setup };
}

/**
 * Splits a program into chunks, so that code behind an `import()` or a `require()` is read only when it is needed.
 * `main.cjs` comes last.
 *
 * esbuild splits only ES modules, so each chunk is then converted to CommonJS. The bundled CommonJS libraries need
 * `require`, and Node starts CommonJS sooner: importing `node:http` from an ES module loads all of `fetch` from Node 22 on.
 */
async function bundleInChunks(main, directory, plugins = []) {
  const outdir = `dist/${directory}`;
  const required = new Map();
  const program = await bundle({
    ...FOR_NODE,
    outExtension: CJS,
    entryPoints: { main },
    outdir,
    format: 'esm',
    splitting: true,
    chunkNames: CHUNK_NAMES,
    plugins: [...plugins, keepMainTogether(main), splitRequiredLibraries(outdir, required)],
  });
  const libraries = await Promise.all([...required.keys()].sort().map((name) => required.get(name)));
  refuseCommonJsChunks(program.metafile);
  refuseCopies([program, ...libraries]);

  const convert = async ([name, text]) => {
    const { code } = await transform(text, {
      ...OUTPUT,
      ...COMMONJS,
      sourcefile: directory,
      logLevel: 'warning',
      banner: '"use strict";',
    });
    return [name, code];
  };
  const files = [...libraries.flatMap(filesOf), ...(await Promise.all(filesOf(program).map(convert)))];
  const isMain = ([name]) => name === `${directory}/main.cjs`;
  return [...files.filter((file) => !isMain(file)), ...files.filter(isMain)];
}

export function bundleCommand() {
  return bundleInChunks('src/cli/main.ts', 'cli');
}

/** With `plugins`, a benchmark replaces some of the controller's modules. */
export function bundleController(plugins) {
  return bundleInChunks('src/api/main.ts', 'controller', plugins);
}

/** One file, since it is sent to every machine. */
export async function bundleAgent() {
  const chunks = await bundleInChunks('src/agent/main.ts', 'agent');
  const texts = JSON.stringify(
    Object.fromEntries(chunks.map(([name, text]) => [`./${basename(name)}`, text])),
    null,
    2,
  );
  const entry = readFileSync(join(ROOT, 'scripts/entries/agent.cjs'), 'utf8');
  return [['agent.cjs', entry.replace('const CHUNKS = {}', () => `const CHUNKS = ${texts}`)]];
}

export async function bundleConsole() {
  const files = ['main.tsx', 'styles/index.css', 'index.html'];
  const page = await bundle({
    entryPoints: files.map((file) => ({ in: `src/console/${file}`, out: 'console' })),
    outdir: 'dist',
    minify: true,
    format: 'esm',
    target: 'es2023',
    loader: { '.html': 'copy' },
  });
  return filesOf(page);
}
