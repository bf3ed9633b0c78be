// esbuild's options for each program in dist/.
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

const forNode = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  target: 'node20.15',
  // A library's ES modules come first, since esbuild can leave out their unused parts.
  mainFields: ['module', 'main'],
  // Names are kept, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
};

/** A program in chunks, so that code behind an `import()` is read only when it is needed. */
function inChunks(main, outdir) {
  return {
    ...forNode,
    entryPoints: { main },
    outdir,
    format: 'esm',
    splitting: true,
    outExtension: { '.js': '.mjs' },
    // The hash keeps a running program from loading a chunk of another build.
    chunkNames: '[name]-[hash]',
    // CommonJS libraries load Node's modules with `require`, which an ES module lacks.
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
    },
  };
}

export const bundles = {
  cli: inChunks('src/cli/main.ts', 'dist/cli'),
  controller: inChunks('src/api/main.ts', 'dist/controller'),
  // One file, since it is sent to every machine. Code behind an `import()` is still initialised only when it is needed.
  agent: { ...forNode, entryPoints: ['src/agent/main.ts'], outfile: 'dist/agent.cjs', format: 'cjs' },
  console: {
    absWorkingDir: root,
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
  },
};
