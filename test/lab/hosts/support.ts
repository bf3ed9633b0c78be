import { onTestFinished } from 'vitest';
import { newNetwork } from './network.mjs';

/**
 * A network with one host for each of `kinds` (`{ node, systemd }`), gone when the test ends. Call it before
 * `newHome`, so that the home's deployments are destroyed while their hosts still answer.
 */
export async function newHosts(...kinds) {
  const network = await newNetwork();
  onTestFinished(network.close);
  const hosts = await Promise.all(kinds.map(network.add));
  /** The short form of a location with all the hosts. */
  const location = (user = 'root') => `ssh:${user}@${hosts.map(({ address }) => address).join(',')}`;
  return { network, hosts, location };
}

/** A banner before the login, and a .bashrc that prints on both streams and leaves its last line open. */
export async function makeNoisy(host) {
  await host.run(`
    echo 'Authorised use only' >/etc/banner
    echo 'Banner /etc/banner' >>/etc/ssh/sshd_config
    for home in /root /home/*; do echo 'echo stty: not a terminal >&2; printf "Welcome\\nno newline"' >$home/.bashrc; done`);
  await host.reboot();
}

/** Whatever there is of billet on a host: its files, its units and its processes. */
export async function tracesOn(host) {
  const found = await host.run(`
    ls -d /var/lib/billet /home/*/.billet 2>/dev/null || true
    find /etc/systemd/system /home -name 'billet*'
    pgrep -a node || true`);
  return found.split('\n').filter(Boolean);
}
