// Finds LXD on a host, and installs and starts it if need be.

import { BilletError } from '../../../model/errors.ts';
import { rejection } from '../lxd/api.ts';
import { SOCKETS } from '../lxd/lxc.ts';
import { type ContainerHost, nameOfHost, runScript } from './remote.ts';

/**
 * The start of both scripts, which take the agent's directory. A marker file is written there before any create, so a
 * host without the marker has no container to release.
 */
const COMMON = `
note=$1/uses-lxd
is_up() {
  for socket in ${SOCKETS.join(' ')}; do
    [ -w "$socket" ] && LXD_SOCKET=$socket lxc --force-local query /1.0 >/dev/null 2>&1 && return
  done
  return 1
}`;

const FIND = `${COMMON}
is_up && answer ready "$socket"
[ -e "$note" ] && answer stopped
answer none`;

const SET_UP = `${COMMON}
apt() { must env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=600 "$@"; }
if ! is_up; then
  [ "$(id -u)" = 0 ] || answer unprivileged
  [ -d /run/systemd/system ] || answer no-systemd
  if grep -qsx ID=ubuntu /etc/os-release || ! command -v apt-get >/dev/null; then
    command -v snap >/dev/null || answer no-package
    snap list lxd >/dev/null 2>&1 || must snap install lxd
    must snap start lxd
  else
    apt-get -qq update >/dev/null 2>&1
    apt-cache show lxd >/dev/null 2>&1 || answer no-package
    apt install --no-install-recommends lxd dnsmasq-base nftables iproute2
    must systemctl enable --now lxd.socket lxd-containers.service
    # Left to itself it starts at boot only if its last clean stop saw containers, so not after a power cut.
    must systemctl add-wants multi-user.target lxd.service
    must systemctl start lxd.service
  fi
  must lxd waitready --timeout 120
  is_up || answer failed 'it has started, but lxc cannot reach it'
fi
must touch "$note"
read -r _ _ ids </proc/self/uid_map
[ "$ids" = 4294967295 ] && answer ready "$socket"
answer nested "$socket"`;

const OBSTACLES: Record<string, string> = {
  unprivileged: 'that needs root or passwordless sudo; or have LXD installed there, and the user put in its group',
  'no-systemd': 'it is not running, and the host has no systemd to start it; install and start LXD there',
  'no-package': 'neither apt nor snap offers it; install LXD there',
};

/** Makes sure that LXD runs on the host. `isNested` says that the host is itself an unprivileged container. */
export async function setUpLxd(
  host: ContainerHost,
  signal: AbortSignal,
): Promise<{ socket: string; isNested: boolean }> {
  const purpose = `set up LXD on ${nameOfHost(host)}`;
  const hostScript = { purpose, seconds: 1800, body: SET_UP, args: [host.instance.agentDir] };
  const { word, detail } = await runScript(host, hostScript, signal);
  if (word === 'ready' || word === 'nested') return { socket: detail, isNested: word === 'nested' };
  throw rejection(`cannot ${purpose}: ${OBSTACLES[word] ?? detail}`);
}

/** Returns the socket of the host's LXD, or nothing if billet has never reached an LXD there. */
export async function findLxd(host: ContainerHost, signal: AbortSignal): Promise<string | undefined> {
  const purpose = `reach LXD on ${nameOfHost(host)}`;
  const hostScript = { purpose, seconds: 30, body: FIND, args: [host.instance.agentDir] };
  const { word, detail } = await runScript(host, hostScript, signal);
  if (word !== 'stopped') return word === 'ready' ? detail : undefined;
  throw new BilletError('unavailable', `cannot ${purpose}: it is not running; start it`);
}
