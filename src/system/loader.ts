#!/usr/bin/env node
// The command line and the controller both begin with this. Their bundles are the files beside it.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { type Bundle, loaderFor, RUNTIME } from './bytecode.ts';

export { compile, RUNTIME } from './bytecode.ts';

/** Saved bytecode starts with this, so that it never stands in for a file that has changed. */
export function stampOf(source: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${RUNTIME} ${source.length}\n`), source]);
}

export function readBundle(filename: string): Bundle {
  const source = readFileSync(filename);
  try {
    const [saved, stamp] = [readFileSync(`${filename}.cache`), stampOf(source)];
    if (saved.subarray(0, stamp.length).equals(stamp))
      return { source, filename, bytecode: saved.subarray(stamp.length) };
  } catch {
    // It runs as well without, only later.
  }
  return { source, filename };
}

const load = loaderFor((name) => readBundle(`${__dirname}/${name}`));
if (require.main === module) load(`./${basename(__filename, '.cjs')}-main.cjs`);
