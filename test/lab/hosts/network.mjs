// Real sshd hosts inside the sealed lab. It needs no test runner, so that a benchmark can use it too.
import { execFile, spawn } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const BOOT = fileURLToPath(new URL('boot.sh', import.meta.url));
const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const call = (program, ...args) => promisify(execFile)(program, args, { maxBuffer: 1 << 26 });

async function until(what, holds) {
  const deadline = Date.now() + 60_000;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(20);
  }
}

function listens(host) {
  return new Promise((resolve) => {
    const socket = connect(22, host, () => resolve(Boolean(socket.destroy()))).on('error', () => resolve(false));
  });
}

/** It has the users root, `admin` (passwordless sudo) and `plain`, and every package of this machine. */
class Host {
  #settings;

  constructor(settings) {
    this.#settings = settings;
    this.name = settings.NAME;
    this.address = settings.ADDRESS;
  }

  async boot() {
    const { BILLET_LAB, BILLET_LAB_LEFTOVERS } = process.env;
    const child = spawn('bash', [BOOT], { env: { PATH, BILLET_LAB, BILLET_LAB_LEFTOVERS, ...this.#settings } });
    const complaint = child.stderr.toArray();
    this.pid = await new Promise((resolve) =>
      child.stdout.once('data', (pid) => resolve(Number(pid))).once('close', resolve),
    );
    if (!this.pid) throw new Error(`cannot boot ${this.name}: ${(await complaint).join('')}`);
    await until(`sshd on ${this.name}`, () => listens(this.address));
  }

  /** Where the lab can read and write one of the host's files. */
  path(path) {
    return `/proc/${this.pid}/root${path}`;
  }

  /** The command line that runs `argv` as root on the host, without ssh and so also during a partition. */
  enter(...argv) {
    const joining = ['-c', 'echo $$ >"$0/init.scope/cgroup.procs" && exec "$@"', this.#settings.CGROUP];
    return ['sh', ...joining, 'nsenter', '-a', '-t', `${this.pid}`, 'env', '-i', 'HOME=/root', `PATH=${PATH}`, ...argv];
  }

  /** Runs a shell script as root on the host, which must succeed, and gives its standard output. */
  async run(script, ...args) {
    return (await call(...this.enter('sh', '-ec', `exec </dev/null\n${script}`, 'sh', ...args))).stdout;
  }

  /** Packets vanish in both directions, and nobody is told. */
  async partition() {
    await call('ip', 'link', 'set', this.#settings.LINK, 'nomaster');
  }

  async heal() {
    await call('ip', 'link', 'set', this.#settings.LINK, 'master', this.#settings.BRIDGE);
  }

  async reboot() {
    await this.halt();
    await this.boot();
  }

  /** Pulls the plug. Its disk stays, for `boot`. */
  async halt() {
    const { CGROUP, LINK } = this.#settings;
    if (!existsSync(CGROUP)) return;
    await call('ip', 'link', 'delete', LINK).catch(() => {});
    writeFileSync(join(CGROUP, 'cgroup.kill'), '1');
    await until(`the end of ${this.name}`, () => /populated 0/.test(readFileSync(join(CGROUP, 'cgroup.events'))));
    await call('find', CGROUP, '-depth', '-type', 'd', '-delete');
  }
}

/** No number is given out twice in one lab, so tests that run at once never meet. */
function claimNumber() {
  mkdirSync('/run/lab-networks', { recursive: true });
  for (let number = 1; ; number++) if (mkdirSync(`/run/lab-networks/${number}`, { recursive: true })) return number;
}

/**
 * A bridge with its own subnet, and no route out. Plain `ssh ADDRESS` works for its hosts, with the key `identity`;
 * their keys are not yet in `knownHosts`. They see the directory `share` as /share, read-only.
 */
export async function newNetwork() {
  if (process.env.BILLET_LAB !== 'sealed') throw new Error('hosts exist only inside test/lab/sealed.sh');
  const number = claimNumber();
  const [subnet, bridge] = [`10.77.${number}`, `lab${number}`];
  const mac = (index) => `02:00:00:00:${number.toString(16)}:${index.toString(16)}`;
  const directory = mkdtempSync(join(tmpdir(), 'billet-hosts-'));
  const [share, identity, knownHosts] = ['share', 'identity', 'known_hosts'].map((name) => join(directory, name));
  chmodSync(directory, 0o755);
  mkdirSync(share);
  await call('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', identity);
  copyFileSync(`${identity}.pub`, join(share, 'authorized_keys'));
  // A bridge without an address of its own takes its ports' lowest, which changes under the hosts as they come and go.
  await call('ip', 'link', 'add', bridge, 'address', mac(254), 'up', 'type', 'bridge');
  await call('ip', 'address', 'add', `${subnet}.254/24`, 'dev', bridge);

  const hosts = [];
  const network = {
    subnet,
    share,
    identity,
    knownHosts,
    /** Stands for the user's ~/.ssh/config: `lines` come before the network's own settings. */
    configureSsh(lines = '') {
      const own = `Host ${subnet}.*\n  IdentityFile ${identity}\n  UserKnownHostsFile ${knownHosts}\n`;
      writeFileSync(`/etc/ssh/ssh_config.d/${bridge}.conf`, `${lines}\n${own}`);
    },
    async add({ node = true, systemd = false } = {}) {
      const index = hosts.length + 1;
      const host = new Host({
        NAME: `h${index}`,
        ADDRESS: `${subnet}.${index}`,
        MAC: mac(index),
        DIRECTORY: join(directory, `h${index}`),
        CGROUP: join(process.env.BILLET_LAB_CGROUP, `${bridge}h${index}`),
        BRIDGE: bridge,
        LINK: `${bridge}h${index}`,
        SHARE: share,
        NODE: node ? process.execPath : '',
        INIT: systemd ? 'systemd' : 'sh',
      });
      hosts.push(host);
      await host.boot();
      return host;
    },
    async close() {
      await Promise.all(hosts.map((host) => host.halt()));
      await call('ip', 'link', 'delete', bridge);
      await call('rm', '-rf', '--one-file-system', directory);
    },
  };
  network.configureSsh();
  return network;
}
