import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { CompileOptions, Manifest } from '../../../formats/puppet/compile.ts';
import { BilletError } from '../../../model/errors.ts';
import type { ApplyFlags } from './apply-flags.ts';

/** The manifest that the arguments name, or undefined if they name a catalog. */
export function manifestOf(path: string | undefined, { execute, catalog }: ApplyFlags): Manifest | undefined {
  if ([path, execute, catalog].filter((given) => given !== undefined).length !== 1) {
    throw new BilletError('invalid', 'cannot tell what to apply: give one of a manifest, -e CODE and --catalog FILE');
  }
  if (catalog !== undefined) return undefined;
  return path !== undefined && path !== '-' ? { path } : { code: execute ?? readFileSync(0, 'utf8') };
}

export function compileOptionsOf(flags: ApplyFlags, log: CompileOptions['log']): CompileOptions {
  return {
    modulepath: (flags.modulepath?.split(':') ?? []).filter(Boolean).map((directory) => resolve(directory)),
    hieraConfig: flags.hiera_config,
    certname: flags.certname,
    log,
  };
}
