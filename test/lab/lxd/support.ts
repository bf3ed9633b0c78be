// Real LXD on the lab's hosts.
import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll } from 'vitest';
import { newNetwork } from '../hosts/network.mjs';

export const IMAGE = execFileSync('bash', [new URL('image.sh', import.meta.url).pathname], { encoding: 'utf8' }).trim();

/** LXD asks its public image server for instance types at every start: that goes to a closed port. */
export async function startLxd(host) {
  await host.run(`
    HTTPS_PROXY=http://127.0.0.1:9 HTTP_PROXY=http://127.0.0.1:9 setsid lxd >>/var/lib/lxd/output 2>&1 &
    echo $! >/run/lxd.pid
    lxd waitready --timeout 100`);
}

/** What a test asks of the LXD on `host`, behind billet's back. */
export function lxdOn(host) {
  const lxc = (...args) => host.run('lxc --quiet --force-local "$@"', ...args);
  const query = async (path) => JSON.parse(await lxc('query', `/1.0${path}`));
  const namesOf = async (kind) => (await query(`/${kind}`)).map((url) => url.split('/').at(-1)).sort();
  return {
    lxc,
    query,
    instances: () => namesOf('instances'),
    profiles: () => namesOf('profiles'),
    /** Runs a shell script in an instance, and gives its standard output. */
    inside: (name, script) => lxc('exec', name, '--', 'sh', '-ec', script),
  };
}

/**
 * One LXD for all the tests of a file, as after `lxd init --auto`; the lab can reach its instances. Before they run,
 * the result gains `location`, `host`, and what `lxdOn` gives. An instance's name is `instance` in billet's status.
 */
export function sharedLxd() {
  const lxd = {};
  let network;
  beforeAll(async () => {
    network = await newNetwork();
    const host = await network.add();
    const subnet = network.subnet.replace('.77.', '.78.');
    await startLxd(host);
    Object.assign(lxd, lxdOn(host), {
      host,
      location: { type: 'lxd', image: IMAGE, socket: host.path('/var/lib/lxd/unix.socket') },
    });
    await host.run(`
      lxc --quiet storage create default dir
      lxc --quiet network create lxdbr0 ipv4.address=${subnet}.1/24 ipv4.nat=true ipv6.address=none
      lxc --quiet profile device add default root disk path=/ pool=default
      lxc --quiet profile device add default eth0 nic name=eth0 network=lxdbr0`);
    execFileSync('ip', ['route', 'add', `${subnet}.0/24`, 'via', host.address]);
  });
  afterAll(() => network?.close());
  return lxd;
}

/** Whether one unit gets its answer from another, at the address that a relation would give it. */
export async function reaches(home, from, to) {
  const url = `http://${(await home.unit(to)).address}:8080`;
  const script = `fetch('${url}', { signal: AbortSignal.timeout(5000) }).then((it) => it.text()).then(console.log)`;
  return (await home.run('exec', from, '--', 'node', '-e', script)).stdout === `${to}\n`;
}
