#!/usr/bin/env node
// Starts the command line from the bytecode that the build saved, which spares parsing and compiling it in every run.
import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';

const scripts = new Map<string, { script: Script; stamp: Buffer }>();
const loaded = new Map<string, { exports: unknown }>();

/** V8 checks only the length of the source, so a cache starts with all of it, and with the Node that made it. */
export function compile(name: string): { script: Script; stamp: Buffer } {
  const known = scripts.get(name);
  if (known) return known;
  const filename = `${__dirname}/${name}`;
  const source = readFileSync(filename);
  const stamp = Buffer.concat([Buffer.from(`${process.version} ${process.arch} ${source.length}\n`), source]);
  let cachedData: Buffer | undefined;
  try {
    const cache = readFileSync(`${filename}.cache`);
    if (stamp.equals(cache.subarray(0, stamp.length))) cachedData = cache.subarray(stamp.length);
  } catch {
    // It runs as well without, only later.
  }
  const code = `(function(exports,require,module,__filename,__dirname){${source}\n})`;
  const compiled = { script: new Script(code, { filename, cachedData }), stamp };
  scripts.set(name, compiled);
  return compiled;
}

/** `require`, for the command line's bundles and from inside them. */
export function load(id: string): unknown {
  if (!id.startsWith('./billet-')) return require(id);
  const name = id.slice('./'.length);
  let bundle = loaded.get(name);
  if (!bundle) {
    bundle = { exports: {} };
    loaded.set(name, bundle);
    compile(name).script.runInThisContext()(bundle.exports, load, bundle, `${__dirname}/${name}`, __dirname);
  }
  return bundle.exports;
}

if (require.main === module) load('./billet-main.cjs');
