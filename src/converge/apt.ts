import { setTimeout as sleep } from 'node:timers/promises';
import { type RunResult, run } from '../system/run.ts';
import { commandFailure, TOOL_ENV } from './commands.ts';
import type { Host } from './host.ts';
import type { Visit } from './visit.ts';

const LOCK_PATIENCE = 600_000;
const LOCKED = /^E: (Could not get lock|Unable to .*is another process using it)/;
const QUIET = { DEBIAN_FRONTEND: 'noninteractive', APT_LISTCHANGES_FRONTEND: 'none', APT_LISTBUGS_FRONTEND: 'none' };
/** Otherwise apt reads a name that it does not know, such as `lib.+`, as a pattern. */
const LITERAL_NAMES = ['-o', 'APT::Cmd::Pattern-Only=true'];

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

/** Runs apt-get, waiting while another holds its locks. An abort ends the wait, but never cuts dpkg off halfway. */
export async function aptGet(args: string[], visit: Visit, { signal }: Host): Promise<RunResult> {
  const argv = [
    'apt-get',
    '-q',
    '-y',
    '-o',
    'DPkg::Lock::Timeout=3',
    '-o',
    'Dpkg::Use-Pty=0',
    ...LITERAL_NAMES,
    ...args,
  ];
  const deadline = Date.now() + LOCK_PATIENCE;
  for (;;) {
    signal?.throwIfAborted();
    const result = await visit.run(argv, { env: { ...process.env, ...TOOL_ENV, ...QUIET }, signal: undefined });
    // apt has one exit status for every error, and waits by itself for only one of its locks.
    const locked = result.code !== 0 && result.output.some((line) => LOCKED.test(line));
    if (!locked || Date.now() > deadline) return result;
    await sleep(250, undefined, { signal });
  }
}

/** Whether it failed as it does on a new machine, whose package lists are empty or out of date. */
export function needsFreshLists({ code, output }: RunResult): boolean {
  const signs = /^E: (Unable to (locate|fetch)|Failed to fetch|.* has no installation candidate|Version .* not found)/;
  return code !== 0 && output.some((line) => signs.test(line));
}
