// What billet does on a host itself, outside the agent. Each machine there is a directory with a claim in it.

import { BilletError } from '../../../model/errors.ts';
import { architectureOf } from '../../../model/machines/architectures.ts';
import type { Hardware } from '../../../model/machines/hosts.ts';
import type { Instance } from '../../../model/machines/instance.ts';
import type { Channel } from '../../provider.ts';
import { answerOf, quoted, script } from '../../script.ts';
import { TAGS } from '../lxd/definition.ts';
import { FULL_PATH, SOCKETS } from '../lxd/lxc.ts';
import { words } from './connections.ts';
import { destination, type Login } from './openssh.ts';

/** Says which deployment uses a host. Every controller that inspects the host reads it. */
export interface Claim {
  format: 1;
  store: string;
  token: string;
  deployment: string;
  shared: boolean;
  /** The controller as USER@HOST, for messages. */
  controller: string;
}

export interface HostFacts {
  /** The login can become root, but only through sudo. */
  sudo: boolean;
  /** Where billet keeps its files. */
  base: string;
  /** The host's end of the SSH connection, which is its own address even behind NAT or an alias. */
  address: string;
  hardware: Hardware;
  claims: (Claim & { directory: string; protectedUnits: string[] })[];
}

const SUDO = 'sudo -n -H --';

/** A prefix that runs a command as root if it can. It sets `$as` to the sudo command that it uses, if any. */
export const AS_PRIVILEGED = `as=; [ "$(id -u)" = 0 ] || ! ${SUDO} sh -c : 2>/dev/null </dev/null || as='${SUDO}'; exec $as`;

const COMMON = `as=$1 connection=$2 system=/var/lib/billet personal=$3/.billet
shift 3
if [ "$(id -u)" = 0 ]; then base=$system; else base=$personal; fi
umask 022
look() {
  set -- $connection
  found="\${as:+sudo}\t$base\t$3\t$(uname -m)\t$(nproc 2>/dev/null || grep -c ^processor /proc/cpuinfo)"
  read -r _ memory _ </proc/meminfo
  disk=$base
  until [ -d "$disk/" ]; do disk=\${disk%/*}; done
  set -- $(df -Pk "$disk/")
  found="$found\t$memory\t$9"
  for claim in "$system"/machines/*/claim "$personal"/machines/*/claim; do
    [ -f "$claim" ] && read -r text <"$claim" || continue
    found="$found\t\${claim%/claim}\t$text\t"
    for mark in "\${claim%/claim}"/agent/units/*/protected; do
      [ -f "$mark" ] && read -r unit <"$mark" && found="$found $unit"
    done
  done
  say "$found"
}
halt() {
  node=$1/agent/node
  [ -x "$node" ] || node=node
  set -- "$1" "$1"/agent/agent-*.cjs
  [ ! -f "$2" ] || "$node" "$2" halt "$1/agent" "\${1##*/}" </dev/null
}`;

/**
 * Claims the host. The claim is written before the others are read, so of two simultaneous claims, at least one sees
 * the other.
 */
const CLAIM = `directory=$base/machines/$1
[ -z "$3" ] || grep -qs -e "-- $3\\$" /proc/net/fib_trie || [ ! -s /proc/net/fib_trie ] ||
  fail "it does not have the address $3; correct its private-address"
mkdir -p "$directory/units" && { [ -d "$directory/agent" ] || mkdir -m 700 "$directory/agent"; } &&
  printf '%s\\n' "$2" | cat >"$directory/claim.new" && mv "$directory/claim.new" "$directory/claim" || exit
look`;

/** Stops another controller's machines. The file `evicted` keeps that controller from starting their agents again. */
const EVICT = `note=$1
shift
for directory; do
  printf '%s\\n' "$note" >"$directory/agent/evicted" && halt "$directory" && rm "$directory/claim" || exit
done
say`;

/**
 * Lists the running LXD instances that a store made. `lxc` runs only if a daemon is there, since it may install one.
 */
const CONTAINERS = `${FULL_PATH}
names=
for socket in ${SOCKETS.join(' ')}; do
  [ -w "$socket" ] && names=$(LXD_SOCKET=$socket lxc --force-local list -f csv -c ns "${TAGS.store}=$1" 2>/dev/null </dev/null) && break
done
set -- $(printf '%s\\n' "$names" | sed -n 's/,RUNNING$//p')
say "$*"`;

/**
 * Removes a machine. The claim goes last, so a release that fails halfway is still listed. The runtimes go with the
 * host's last machine.
 */
const RELEASE = `for base in "$system" "$personal"; do
  directory=$base/machines/$1
  [ -d "$directory" ] || continue
  [ -w "$directory" ] || fail "$directory is root's, and sudo now asks for a password"
  halt "$directory" || exit
  mounted=$(cut -d' ' -f5 /proc/self/mountinfo | grep -F "/machines/$1/" | head -n 1)
  [ -z "$mounted" ] || fail "a file system is mounted at $mounted; unmount it"
  rm -rf "$directory/units" 2>/dev/null || chmod -R u+rwX "$directory/units"
  rm -rf "$directory/units" "$directory/agent" && rm -rf "$directory" || exit
  rmdir "$base/machines" 2>/dev/null && rm -rf "$base/runtimes" && rmdir "$base" 2>/dev/null
done
say`;

function parseFacts(answer: string): HostFacts {
  const [sudo, base = '', address = '', processor = '', cores, memory, disk, ...fields] = answer.split('\t');
  const mebibytes = (kibibytes: string | undefined): number | undefined => Number(kibibytes) / 1024 || undefined;
  const hardware = {
    arch: architectureOf(processor),
    cores: Number(cores) || undefined,
    mem: mebibytes(memory),
    'root-disk': mebibytes(disk),
  };
  const claims: HostFacts['claims'] = [];
  while (fields.length > 0) {
    const [directory = '', text = '', units = ''] = fields.splice(0, 3);
    try {
      claims.push({ ...(JSON.parse(text) as Claim), directory, protectedUnits: units.split(' ').filter(Boolean) });
    } catch {
      throw new BilletError('failed', `${directory}/claim is damaged; if nothing runs from that directory, delete it`);
    }
  }
  return { sudo: sudo === 'sudo', base, address, hardware, claims };
}

/** Where a machine keeps its files on a host. */
export function placeOn(base: string, id: string): Pick<Instance, 'agentDir' | 'unitsDir' | 'runtimesDir' | 'boots'> {
  const directory = `${base}/machines/${id}`;
  return {
    agentDir: `${directory}/agent`,
    unitsDir: `${directory}/units`,
    runtimesDir: `${base}/runtimes`,
    boots: true,
  };
}

/** The line that runs a command with the agent's privileges. */
export function commandLine(argv: string[], sudo: boolean): string {
  return `cd /; exec ${sudo ? SUDO : ''} ${words(argv)}`;
}

/** The command line with which a user on the controller's host runs a command with the agent's privileges. */
export function shellLine(login: Login, argv: string[], sudo: boolean, terminal: boolean): string[] {
  const command = `exec ${sudo ? SUDO : ''} ${argv.map(quoted).join(' ')}`;
  return ['ssh', terminal ? '-t' : '-T', '-oRemoteCommand=none', ...destination(login), command];
}

/** Each method throws Unreachable if the host cannot be reached. Any other error is the host's own answer. */
export class SshHost {
  readonly #run: (line: string) => Channel;

  constructor(run: (line: string) => Channel) {
    this.#run = run;
  }

  async inspect(): Promise<HostFacts> {
    return parseFacts(await this.#runScript('look'));
  }

  /** The names of the containers that a store's controller has running on the host. */
  async containersOf(store: string): Promise<string[]> {
    return (await this.#runScript(CONTAINERS, store)).split(' ').filter(Boolean);
  }

  /** Writes the claim, and inspects the host. `ipv4` is an address that the host must have. */
  async claim(id: string, claim: Claim, ipv4 = ''): Promise<HostFacts> {
    return parseFacts(await this.#runScript(CLAIM, id, JSON.stringify(claim), ipv4));
  }

  /** Ends the agents and the services of the machines in these directories, and leaves their files. */
  async evict(directories: string[], note: string): Promise<void> {
    await this.#runScript(EVICT, note, ...directories);
  }

  async release(id: string): Promise<void> {
    await this.#runScript(RELEASE, id);
  }

  #runScript(text: string, ...args: string[]): Promise<string> {
    const line = `${AS_PRIVILEGED} ${words(script(`${COMMON}\n${text}`))} "$as" "$SSH_CONNECTION" "$HOME" ${words(args)}`;
    const channel = this.#run(line);
    channel.stdin.end();
    return answerOf(channel);
  }
}
