// All that the `package` type knows of apt and dpkg: their names, states, command lines and failures.

import { isRecord, type Value } from '../../../model/value.ts';
import { type RunResult, run } from '../../../system/processes/run.ts';
import { poll } from '../../../system/retry.ts';
import { commandFailure, findProgram, TOOL_ENV } from '../../os/commands.ts';
import type { AttributesOf } from '../../resource/attributes.ts';
import { refuse } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { RunContext } from '../../resource/run-context.ts';

const NAME = /^[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9-]*[a-z0-9])?$/;
const LOCK_TIMEOUT_MS = 600_000;
const LOCKED = /^(E: Could not get lock|E: Unable to .*is another process using it|dpkg: error: .* locked by another)/;
const QUIET = { DEBIAN_FRONTEND: 'noninteractive', APT_LISTCHANGES_FRONTEND: 'none', APT_LISTBUGS_FRONTEND: 'none' };
/** Without this option, apt reads a name that it does not know, such as `lib.+`, as a pattern. */
const LITERAL_NAMES = ['-o', 'APT::Cmd::Pattern-Only=true'];
const APT_GET = ['apt-get', '-q', '-y', '-o', 'DPkg::Lock::Timeout=3', '-o', 'Dpkg::Use-Pty=0', ...LITERAL_NAMES];

export interface PackageState {
  /** dpkg's status: installed, config-files, half-configured… */
  status: string;
  version: string;
}

/** A call of apt-get, without its packages. */
export interface AptCommand {
  verb: 'install' | 'remove' | 'purge';
  options: string[];
}

/** Throws unless this machine has apt and `name` is a valid name for a package. */
export function checkPackage(name: string): void {
  if (!findProgram('apt-get')) refuse('this machine has no apt, and other package managers are not supported');
  if (!NAME.test(name)) refuse(`"${name}" is not the name of a Debian package`);
}

export function isVersion(text: string): boolean {
  return /^\d[\w.+:~-]*$/.test(text);
}

/** The version of a package that is fully installed. */
export function installedVersion(state: PackageState | undefined): string | undefined {
  return state?.status === 'installed' ? state.version : undefined;
}

/** Whether nothing is left of a package except, perhaps, its configuration files. */
export function isRemoved(state: PackageState | undefined): boolean {
  return !state || state.status === 'config-files';
}

/** `{ '-t' => 'backports' }` is Puppet's way to write `-t=backports`. */
function optionsFrom(value: Value | undefined): string[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value.flatMap(optionsFrom);
  return isRecord(value) ? Object.entries(value).map(([key, item]) => `${key}=${item}`) : [String(value)];
}

/** The command that carries out a resource's `ensure`, and the package as that command's argument. */
export function commandFor(
  name: string,
  attributes: AttributesOf<'package'>,
): { command: AptCommand; argument: string } {
  const { ensure = 'installed', configfiles, install_options } = attributes;
  if (ensure === 'purged') return { command: { verb: 'purge', options: [] }, argument: name };
  if (ensure === 'absent') return { command: { verb: 'remove', options: [] }, argument: name };
  const conflicts = configfiles === 'replace' ? '--force-confnew' : '--force-confold';
  const options = ['-o', `DPkg::Options::=${conflicts}`, ...optionsFrom(install_options)];
  if (!isVersion(ensure)) return { command: { verb: 'install', options }, argument: name };
  return { command: { verb: 'install', options: [...options, '--allow-downgrades'] }, argument: `${name}=${ensure}` };
}

async function query(argv: string[], { signal }: RunContext): Promise<string> {
  let answer = '';
  const onOutput = (text: string, stream: string): void => {
    if (stream === 'stdout') answer += text;
  };
  const result = await run(argv, { env: { ...process.env, ...TOOL_ENV }, signal, onOutput });
  if (result.code !== 0) throw commandFailure(`cannot read the state of packages: ${argv[0]}`, result);
  return answer;
}

/**
 * Every package that dpkg knows, keyed by `NAME:ARCH`. Packages of this machine's architecture are also keyed by
 * `NAME`.
 */
export function packageStates(context: RunContext): Promise<Map<string, PackageState>> {
  return context.cached('packages', async () => {
    const format = ['Package', 'Architecture', 'db:Status-Status', 'Version'].map((field) => `\${${field}}`).join(' ');
    const rows = (await query(['dpkg-query', '-W', '-f', `${format}\n`], context))
      .split('\n')
      .map((row) => row.split(' '));
    const native = rows.find(([name]) => name === 'dpkg')?.[1];
    const states = new Map<string, PackageState>();
    for (const [name = '', architecture, status = '', version = ''] of rows) {
      if (status === 'not-installed') continue;
      const state = { status: status.startsWith('triggers-') ? 'installed' : status, version };
      states.set(`${name}:${architecture}`, state);
      if (architecture === native || architecture === 'all') states.set(name, state).set(`${name}:${native}`, state);
    }
    return states;
  });
}

/** The version that apt would install, for each of these packages. */
export async function candidateVersions(names: string[], context: RunContext): Promise<Map<string, string>> {
  if (names.length === 0) return new Map();
  const policy = await query(['apt-cache', ...LITERAL_NAMES, 'policy', ...names], context);
  const found = policy.matchAll(/^(\S+):\n.*\n +Candidate: (\d\S*)$/gm);
  return new Map([...found].map(([, name = '', version = '']) => [name, version]));
}

/**
 * Runs apt-get or dpkg, and again while another process holds their locks. An abort ends the wait, but never
 * interrupts dpkg.
 */
async function runWhenUnlocked(argv: string[], evaluation: Evaluation, { signal }: RunContext): Promise<RunResult> {
  let result!: RunResult;
  const gotTheLock = async (): Promise<boolean> => {
    result = await evaluation.run(argv, { env: { ...process.env, ...TOOL_ENV, ...QUIET }, signal: undefined });
    return !failedWith(LOCKED, result);
  };
  await poll(gotTheLock, { firstDelayMs: 250, maxDelayMs: 250, timeoutMs: LOCK_TIMEOUT_MS, signal });
  return result;
}

/**
 * Whether the command failed with this message. apt has one exit status for every error, so only its output tells them
 * apart.
 */
function failedWith(symptom: RegExp, { code, output }: RunResult): boolean {
  return code !== 0 && output.some((line) => symptom.test(line));
}

/** The commands that apt asks for before a retry: after a crash of dpkg, and when its package lists are out of date. */
const REMEDIES = [
  { symptom: /^E: dpkg was interrupted/, argv: ['dpkg', '--force-confold', '--configure', '-a'] },
  {
    symptom: /^E: (Unable to (locate|fetch)|Failed to fetch|.* has no installation candidate|Version .* not found)/,
    argv: [...APT_GET, 'update'],
  },
];

/** The remedies that this run has tried. None is tried twice. */
class TriedRemedies extends Set<(typeof REMEDIES)[number]> {}

/** Runs one `apt-get` command for these packages, and again after applying a remedy that its output calls for. */
export async function aptGet(
  { verb, options }: AptCommand,
  packages: string[],
  evaluation: Evaluation,
  context: RunContext,
): Promise<RunResult> {
  const args = [...options, verb, ...packages];
  const tried = context.shared(TriedRemedies);
  for (;;) {
    const result = await runWhenUnlocked([...APT_GET, ...args], evaluation, context);
    const remedy = REMEDIES.find((each) => !tried.has(each) && failedWith(each.symptom, result));
    if (!remedy) return result;
    tried.add(remedy);
    const { code, output } = await runWhenUnlocked(remedy.argv, evaluation, context);
    if (code !== 0) evaluation.warnings.push(`${remedy.argv[0]} failed before the retry: ${output.at(-1)}`);
  }
}
