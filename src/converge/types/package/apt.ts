import { setTimeout as sleep } from 'node:timers/promises';
import { type RunResult, run } from '../../../system/processes/run.ts';
import { commandFailure, TOOL_ENV } from '../../os/commands.ts';
import type { Visit } from '../../resource/evaluation.ts';
import type { Host } from '../../resource/run-context.ts';

const LOCK_PATIENCE = 600_000;
const LOCKED = /^(E: Could not get lock|E: Unable to .*is another process using it|dpkg: error: .* locked by another)/;
const QUIET = { DEBIAN_FRONTEND: 'noninteractive', APT_LISTCHANGES_FRONTEND: 'none', APT_LISTBUGS_FRONTEND: 'none' };
/** Otherwise apt reads a name that it does not know, such as `lib.+`, as a pattern. */
const LITERAL_NAMES = ['-o', 'APT::Cmd::Pattern-Only=true'];
const APT_GET = ['apt-get', '-q', '-y', '-o', 'DPkg::Lock::Timeout=3', '-o', 'Dpkg::Use-Pty=0', ...LITERAL_NAMES];

export interface PackageState {
  /** dpkg's word: installed, config-files, half-configured… */
  status: string;
  version: string;
}

async function ask(argv: string[], { signal }: Host): Promise<string> {
  let answer = '';
  const onOutput = (text: string, stream: string): void => {
    if (stream === 'stdout') answer += text;
  };
  const result = await run(argv, { env: { ...process.env, ...TOOL_ENV }, signal, onOutput });
  if (result.code !== 0) throw commandFailure(`cannot read the state of packages: ${argv[0]}`, result);
  return answer;
}

/** Every package that dpkg knows, as `NAME:ARCH`, and those of this machine's architecture as `NAME` too. */
export function packageStates(host: Host): Promise<Map<string, PackageState>> {
  return host.remember('packages', async () => {
    const format = ['Package', 'Architecture', 'db:Status-Status', 'Version'].map((field) => `\${${field}}`).join(' ');
    const rows = (await ask(['dpkg-query', '-W', '-f', `${format}\n`], host)).split('\n').map((row) => row.split(' '));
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
export async function candidateVersions(names: string[], host: Host): Promise<Map<string, string>> {
  if (names.length === 0) return new Map();
  const policy = await ask(['apt-cache', ...LITERAL_NAMES, 'policy', ...names], host);
  const found = policy.matchAll(/^(\S+):\n.*\n +Candidate: (\d\S*)$/gm);
  return new Map([...found].map(([, name = '', version = '']) => [name, version]));
}

/** Runs apt-get or dpkg, waiting while another holds their locks. An abort ends the wait, but never cuts dpkg off. */
async function patiently(argv: string[], visit: Visit, { signal }: Host): Promise<RunResult> {
  const deadline = Date.now() + LOCK_PATIENCE;
  for (;;) {
    signal?.throwIfAborted();
    const result = await visit.run(argv, { env: { ...process.env, ...TOOL_ENV, ...QUIET }, signal: undefined });
    if (!failedWith(LOCKED, result) || Date.now() > deadline) return result;
    await sleep(250, undefined, { signal });
  }
}

/** apt has one exit status for every error, so its words are all there is to go by. */
function failedWith(sign: RegExp, { code, output }: RunResult): boolean {
  return code !== 0 && output.some((line) => sign.test(line));
}

/** What apt would have a person do before trying again: after a crash, and on a new machine. */
const REMEDIES = [
  { sign: /^E: dpkg was interrupted/, argv: ['dpkg', '--force-confold', '--configure', '-a'] },
  {
    sign: /^E: (Unable to (locate|fetch)|Failed to fetch|.* has no installation candidate|Version .* not found)/,
    argv: [...APT_GET, 'update'],
  },
];

/** The remedies that each run has tried; none is tried twice. */
const tried = new WeakMap<Host, Set<unknown>>();

export async function aptGet(args: string[], visit: Visit, host: Host): Promise<RunResult> {
  const used = tried.get(host) ?? new Set();
  tried.set(host, used);
  for (;;) {
    const result = await patiently([...APT_GET, ...args], visit, host);
    const remedy = REMEDIES.find((each) => !used.has(each) && failedWith(each.sign, result));
    if (!remedy) return result;
    used.add(remedy);
    const { code, output } = await patiently(remedy.argv, visit, host);
    if (code !== 0) visit.warnings.push(`${remedy.argv[0]} could not put things right first: ${output.at(-1)}`);
  }
}
