// Joins the container subnets of a deployment's hosts with a VXLAN, which needs only UDP between them.
import { isIPv4 } from 'node:net';
import { BilletError } from '../../../model/errors.ts';
import type { NetworkRequest } from '../../provider.ts';
import { FULL_PATH } from '../lxd/lxc.ts';
import { type ContainerHost, nameOfHost, runScript } from './remote.ts';
import { devicesOf, subnetOf } from './subnets.ts';

/**
 * A script that raises the tunnel, given the variables `device`, `vni`, `own` and `peers`. It leaves alone what is
 * already right, so no packet is lost when it runs again.
 */
const RAISE = `
mac() { (IFS=.; printf '02:b1:%02x:%02x:%02x:00' $1); }
[ -e "/sys/class/net/$device" ] ||
  ip link add "$device" address "$(mac "$own")" mtu 1400 type vxlan id "$vni" dstport 4789 nolearning
ip address replace "$own.0/32" dev "$device"
ip link set "$device" up
for peer in $peers; do
  subnet=\${peer%=*}
  bridge fdb replace "$(mac "$subnet")" dev "$device" dst "\${peer#*=}" self permanent
  ip neighbour replace "$subnet.0" lladdr "$(mac "$subnet")" dev "$device" nud permanent
  ip route replace "$subnet.0/24" via "$subnet.0" dev "$device" onlink
done
ip -4 route show dev "$device" | while read -r route _; do
  subnet=\${route%.*}
  case " $peers" in *" $subnet="*) continue ;; esac
  ip route delete "$route" dev "$device"
  ip neighbour delete "$subnet.0" dev "$device"
  bridge fdb delete "$(mac "$subnet")" dev "$device" self
done
`;

/**
 * A script that runs the tunnel's script now and at each boot. It takes the device's name and that script. An empty
 * script removes the tunnel.
 */
const INSTALL = `
[ "$(id -u)" = 0 ] || answer unprivileged
script=/var/lib/$1.sh unit=/etc/systemd/system/$1.service
wanted=/etc/systemd/system/multi-user.target.wants
if [ -z "$2" ]; then
  must rm -f "$script" "$unit" "$wanted/$1.service"
  [ ! -e "/sys/class/net/$1" ] || must ip link delete "$1"
  answer done
fi
save() { printf %s "$2" >"$1.new" && mv "$1.new" "$1"; }
must sh -ec "$2"
must save "$script" "$2"
[ -d /run/systemd/system ] || answer done
must save "$unit" "[Unit]
Description=billet: tunnel to the containers on other hosts
[Service]
Type=oneshot
ExecStart=/bin/sh -e $script
"
must mkdir -p "$wanted"
must ln -sf "$unit" "$wanted/"
answer done`;

export async function setTunnel(host: ContainerHost, request: NetworkRequest, signal: AbortSignal): Promise<void> {
  const { tunnel } = devicesOf(request);
  const isWanted = request.peers.length > 0;
  const name = nameOfHost(host);
  const purpose = isWanted ? `connect ${name} to the containers on other hosts` : `remove the tunnel from ${name}`;
  const args = [tunnel, isWanted ? scriptFor(request) : ''];
  const { word, detail } = await runScript(host, { purpose, seconds: 30, body: INSTALL, args }, signal);
  if (word === 'done' || (word === 'unprivileged' && !isWanted)) return;
  const why = word === 'unprivileged' ? 'that needs root or passwordless sudo' : detail;
  throw new BilletError('failed', `cannot ${purpose}: ${why}`);
}

function scriptFor(request: NetworkRequest): string {
  const { tunnel, vni } = devicesOf(request);
  const peers = request.peers.map(({ machine, address }) => {
    if (isIPv4(address)) return `${subnetOf(request, machine)}=${address}`;
    throw new BilletError('invalid', `cannot make a tunnel to ${address}: give that host an IPv4 private-address`);
  });
  const own = subnetOf(request, request.machine);
  return `${FULL_PATH}\ndevice=${tunnel} vni=${vni} own=${own} peers='${peers.join(' ')}'${RAISE}`;
}
