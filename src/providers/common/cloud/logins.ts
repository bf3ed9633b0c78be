// Logging in to cloud machines, with keys that are known at both ends before the first connection.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { answerOf, script } from '../../script.ts';
import { type Connections, words } from '../ssh/connections.ts';
import { AS_PRIVILEGED } from '../ssh/host.ts';
import { type Login, pathOption } from '../ssh/openssh.ts';
import type { Sealer } from './cloud.ts';
import { keyPair } from './keys.ts';

/**
 * All that a login to a machine needs. It holds no secret. It is stored, with the shared token under the name `fleet`.
 */
export type LoginTarget = { name: string; address: string; user: string; token: string; fleet: string };

/** A script that installs a new host key. It reloads sshd, since a newer sshd keeps its keys in memory. */
const REPLACE_KEY = `[ "$(id -u)" = 0 ] || fail "its user cannot use sudo without a password"
key=/etc/ssh/ssh_host_ed25519_key
umask 077
receive "$key" "$1"
printf '%s\\n' "$2" >"$key.pub"
sync "$key" 2>/dev/null
{ systemctl reload ssh || systemctl reload sshd || kill -HUP "$(cat /run/sshd.pid)"; } >/dev/null 2>&1
say`;

export class Logins {
  readonly connections: Connections;
  readonly sealer: Sealer;
  /** The latest address that the cloud gave for each machine, by token. A stopped machine may come back at another. */
  readonly addresses = new Map<string, string>();

  constructor(connections: Connections, sealer: Sealer) {
    this.connections = connections;
    this.sealer = sealer;
  }

  /** Builds a login that trusts only these host keys. It ignores known_hosts, since a cloud reuses addresses. */
  login({ name, address, user, token, fleet }: LoginTarget, hostKeys: ('boot' | 'host')[] = ['host']): Login {
    const knownHosts = this.#file(`${token}.${hostKeys.join('.')}`, () =>
      hostKeys.map((use) => `${token} ${keyPair(this.sealer, use, token).publicKey}\n`).join(''),
    );
    return {
      name,
      address: this.addresses.get(token) ?? address,
      user,
      identity: this.#file(`${fleet}.login`, () => keyPair(this.sealer, 'login', fleet).privateKey),
      pinned: {
        IdentitiesOnly: 'yes',
        HostKeyAlias: token,
        HostKeyAlgorithms: 'ssh-ed25519',
        UserKnownHostsFile: pathOption(knownHosts),
        GlobalKnownHostsFile: '/dev/null',
        StrictHostKeyChecking: 'yes',
        CheckHostIP: 'no',
        UpdateHostKeys: 'no',
      },
    };
  }

  /**
   * Replaces the boot key by the host key. Any process on a machine can read its user data, which holds the boot key.
   */
  async replaceBootKey(target: LoginTarget, agent: string | undefined, signal: AbortSignal): Promise<void> {
    const { publicKey, privateKey } = keyPair(this.sealer, 'host', target.token);
    const line = `${AS_PRIVILEGED} ${words(script(REPLACE_KEY, String(privateKey.length), publicKey))}`;
    const channel = this.connections.run(this.login(target, ['boot', 'host']), line, agent, signal);
    await answerOf(channel, () => Readable.from([privateKey])).finally(() => channel.stdin.end());
  }

  #file(name: string, content: () => string): string {
    const path = join(this.connections.directory, name);
    if (existsSync(path)) return path;
    mkdirSync(this.connections.directory, { recursive: true, mode: 0o700 });
    writeFileSync(path, content(), { mode: 0o600 });
    return path;
  }
}
