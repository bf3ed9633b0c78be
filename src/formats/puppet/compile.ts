import { join } from 'node:path';
import type { Catalog } from '../../model/catalog.ts';
import { type CompileOptions, Compiler } from './catalog/compiler.ts';
import { prepare } from './catalog/prepare.ts';
import { readCompiled } from './catalog/read.ts';
import { fail, reportingFaults, Source } from './errors.ts';
import { kindOfPath, namesIn, readSource } from './files.ts';

export type { CompileOptions };

/** Compiles a file, a folder of files or a piece of code, with this host's facts. */
export function compileManifest(manifest: { path: string } | { code: string }, options: CompileOptions): Catalog {
  return reportingFaults(() => {
    const sources = 'code' in manifest ? [new Source('-e', manifest.code)] : manifestsAt(manifest.path).map(readSource);
    if (sources.length === 0 && 'path' in manifest) fail(`cannot read ${manifest.path}: there is no .pp file in it`);
    const compiler = new Compiler(options);
    return prepare(compiler.compile(sources), compiler);
  });
}

/** Reads a catalog that Puppet compiled. */
export function readCatalog(path: string, options: CompileOptions): Catalog {
  return reportingFaults(() => prepare(readCompiled(path), new Compiler(options)));
}

function manifestsAt(path: string): string[] {
  if (kindOfPath(path) !== 'folder') return [path];
  const entries = namesIn(path)
    .filter((name) => !name.startsWith('.'))
    .map((name) => join(path, name));
  return entries.filter((entry) => entry.endsWith('.pp') || kindOfPath(entry) === 'folder').flatMap(manifestsAt);
}
