// Runs esbuild for each program in dist/. Each function gives the program's files, as pairs of a path in dist/ and a text.
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, transform } from 'esbuild';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Identifiers are not minified, so that stack traces can be read. */
const OUTPUT = { platform: 'node', target: 'node20.15', minifyWhitespace: true, minifySyntax: true, lineLimit: 200 };
/** A library's ES modules come first, since esbuild can leave out their unused parts. */
const FOR_NODE = { ...OUTPUT, mainFields: ['module', 'main'] };
const COMMONJS = { format: 'cjs', supported: { 'dynamic-import': false } };

/** esbuild gives the chunk of a CommonJS library only a default export, so its other names would fail at run time. */
function refuseCommonJsChunks({ inputs, outputs }) {
  for (const { entryPoint } of Object.values(outputs)) {
    if (inputs[entryPoint]?.format === 'cjs')
      throw new Error(`cannot import() ${entryPoint}, which is CommonJS; import() a file of src/ that re-exports it`);
  }
}

async function bundle(options) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    bundle: true,
    write: false,
    metafile: true,
    ...options,
  });
  if (options.splitting) refuseCommonJsChunks(metafile);
  return outputFiles.map(({ path, text }) => [relative(join(ROOT, 'dist'), path), text]);
}

/**
 * Splits a program into chunks, so that code behind an `import()` is read only when it is needed. `main.cjs` comes last.
 *
 * esbuild splits only ES modules, so each chunk is then converted to CommonJS. The bundled CommonJS libraries need
 * `require`, and Node starts CommonJS sooner: importing `node:http` from an ES module loads all of `fetch` from Node 22 on.
 */
async function bundleInChunks(main, directory, plugins) {
  const chunks = await bundle({
    ...FOR_NODE,
    entryPoints: { main },
    outdir: `dist/${directory}`,
    outExtension: { '.js': '.cjs' },
    format: 'esm',
    splitting: true,
    // The hash keeps a running program from loading a chunk of another build.
    chunkNames: '[name]-[hash]',
    plugins,
  });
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
  const files = await Promise.all(chunks.map(convert));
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

/** One file, since it is sent to every machine. Code behind an `import()` is still initialised only when it is needed. */
export function bundleAgent() {
  return bundle({ ...FOR_NODE, ...COMMONJS, entryPoints: ['src/agent/main.ts'], outfile: 'dist/agent.cjs' });
}

export function bundleConsole() {
  const files = ['main.tsx', 'styles/index.css', 'index.html'];
  return bundle({
    entryPoints: files.map((file) => ({ in: `src/console/${file}`, out: 'console' })),
    outdir: 'dist',
    minify: true,
    format: 'esm',
    target: 'es2023',
    loader: { '.html': 'copy' },
  });
}
