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

/** All that it takes to log in to a machine. It holds no secret. */
export type Door = { name: string; address: string; user: string; token: string; fleet: string };

/** A newer sshd keeps its keys in memory until it is reloaded. */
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
  /** By token: where the cloud last said that a machine is. One that was stopped may come back at another address. */
  readonly addresses = new Map<string, string>();

  constructor(connections: Connections, sealer: Sealer) {
    this.connections = connections;
    this.sealer = sealer;
  }

  /** The user's own known_hosts has no say, since a cloud hands one address to machine after machine. */
  login({ name, address, user, token, fleet }: Door, hostKeys: ('boot' | 'host')[] = ['host']): Login {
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

  /** Any process on a machine can read its user data, so the key that came that way serves for this login only. */
  async replaceBootKey(door: Door, agent: string | undefined, signal: AbortSignal): Promise<void> {
    const { publicKey, privateKey } = keyPair(this.sealer, 'host', door.token);
    const line = `${AS_PRIVILEGED} ${words(script(REPLACE_KEY, String(privateKey.length), publicKey))}`;
    const channel = this.connections.run(this.login(door, ['boot', 'host']), line, agent, signal);
    await answerOf(channel, () => Readable.from([privateKey])).finally(() => channel.stdin.end());
  }

  #file(name: string, content: () => string): string {
    const path = join(this.connections.folder, name);
    if (existsSync(path)) return path;
    mkdirSync(this.connections.folder, { recursive: true, mode: 0o700 });
    writeFileSync(path, content(), { mode: 0o600 });
    return path;
  }
}
