import { join } from 'node:path';
import type { Catalog } from '../../model/catalog/catalog.ts';
import { prepare } from './catalog/prepare.ts';
import { readCompiled } from './catalog/read.ts';
import { type CompileOptions, Compiler } from './compiler.ts';
import { fail, reportingFaults } from './errors.ts';
import { kindOfPath, namesIn, readSource } from './modules/files.ts';
import { Source } from './syntax/source.ts';

export type { CompileOptions };

/** A file, a directory of files or a piece of code. */
export type Manifest = { path: string } | { code: string };

/** One function for each of the manifest's files, which reads that file. */
export function sourcesOf(manifest: Manifest): (() => Source)[] {
  if ('code' in manifest) return [() => new Source('-e', manifest.code)];
  const paths = manifestsAt(manifest.path);
  if (paths.length === 0) fail(`cannot read ${manifest.path}: there is no .pp file in it`);
  return paths.map((path) => () => readSource(path));
}

/** Compiles with this host's facts. */
export function compileManifest(manifest: Manifest, options: CompileOptions): Catalog {
  return reportingFaults(() => {
    const sources = sourcesOf(manifest).map((read) => read());
    const compiler = new Compiler(options);
    return compiler.budget.timed(() => prepare(compiler.compile(sources), compiler));
  });
}

/** Reads a catalog that Puppet compiled. */
export function readCatalog(path: string, options: CompileOptions): Catalog {
  return reportingFaults(() => prepare(readCompiled(path), new Compiler(options)));
}

function manifestsAt(path: string): string[] {
  if (kindOfPath(path) !== 'directory') return [path];
  const entries = namesIn(path)
    .filter((name) => !name.startsWith('.'))
    .map((name) => join(path, name));
  return entries.filter((entry) => entry.endsWith('.pp') || kindOfPath(entry) === 'directory').flatMap(manifestsAt);
}
