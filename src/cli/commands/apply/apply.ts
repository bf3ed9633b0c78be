import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { converge } from '../../../converge/converge.ts';
import { explain } from '../../../converge/disk/errors.ts';
import { type CompileOptions, compileManifest, readCatalog } from '../../../formats/puppet/compile.ts';
import type { Catalog } from '../../../model/catalog/catalog.ts';
import { BilletError } from '../../../model/errors.ts';
import { lockHolder, tryLock } from '../../../system/files/lock.ts';
import { billetHome } from '../../../system/home/home.ts';
import { ApplyView } from '../../views/apply.ts';
import type { ApplyFlags } from './apply-flags.ts';
import { compileOptionsOf, manifestOf } from './apply-input.ts';

/** What to apply, and the key under which its pending refreshes are stored. */
interface Input {
  key: string;
  compile(options: CompileOptions): Catalog;
}

function inputOf(path: string | undefined, flags: ApplyFlags): Input {
  const manifest = manifestOf(path, flags);
  const { catalog = '' } = flags;
  if (!manifest) return { key: resolve(catalog), compile: (options) => readCatalog(catalog, options) };
  const key = 'path' in manifest ? resolve(manifest.path) : manifest.code;
  return { key, compile: (options) => compileManifest(manifest, options) };
}

/**
 * Warns of a hiera.yaml that Puppet would read and billet does not, since the manifest would silently take its
 * defaults.
 */
function warnOfUnreadData(manifest: string | undefined, view: ApplyView): void {
  const production = ['/etc/puppet', '/etc/puppetlabs'].map((directory) =>
    join(directory, 'code/environments/production'),
  );
  const environment = manifest && /^(.*)\/manifests(\/|$)/.exec(resolve(manifest))?.[1];
  const isModule = environment && existsSync(join(environment, 'manifests/init.pp'));
  const directories = environment && !isModule ? [environment, ...production] : production;
  const unread = directories.map((directory) => join(directory, 'hiera.yaml')).find(existsSync);
  if (unread) view.log('warning', { message: `${unread} is not read; to use its data, pass it as --hiera_config` });
}

/** The key's FNV-1a hash, which must not change, since state directories on disk are named by it. */
function directoryNameOf(key: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(key)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16);
}

async function acquireLock(directory: string, view: ApplyView): Promise<void> {
  try {
    // The home itself stays readable, since local units may live in it under users of their own.
    mkdirSync(dirname(directory), { recursive: true });
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    if (tryLock(directory)) return;
    view.note(`Waiting for another billet apply (process ${lockHolder(directory)?.pid ?? 'unknown'}) to finish.`);
    while (!tryLock(directory)) await sleep(50);
  } catch (error) {
    throw explain(error, `keep state in ${directory} (BILLET_HOME chooses another place)`);
  }
}

/** A signal stops the run between changes. The same signal again ends the process at once. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(name, () => controller.abort(new BilletError('failed', `stopped by ${name}; apply again to finish`)));
  }
  return controller.signal;
}

export async function apply(manifest: string | undefined, flags: ApplyFlags): Promise<void> {
  const input = inputOf(manifest, flags);
  const view = new ApplyView(flags);
  if (flags.hiera_config === undefined && flags.catalog === undefined) warnOfUnreadData(manifest, view);
  const home = join(billetHome(), 'apply');
  // As under Puppet, what commands create does not depend on the caller's umask.
  process.umask(0o022);
  // The lock is taken before compiling, so that facts are not read while another run changes the machine.
  await acquireLock(home, view);
  try {
    const catalog = input.compile(compileOptionsOf(flags, (level, problem) => view.log(level, problem)));
    const report = await converge(catalog, {
      stateDir: join(home, directoryNameOf(input.key)),
      signal: interruption(),
      noop: flags.noop,
      tags: flags.tags,
      skipTags: flags.skip_tags,
      showDiff: flags.show_diff,
      forgetRefreshes: flags.forgetRefreshes,
      onOutput: (_resource, text) => view.output(text),
      onResult: (result) => view.result(result),
    });
    view.finish(report);
    process.exitCode = flags.detailedExitcodes ? (report.changed ? 2 : 0) + (report.failed ? 4 : 0) : 0;
  } finally {
    view.flush();
  }
}
