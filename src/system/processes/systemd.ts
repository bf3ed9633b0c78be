// Starts one of billet's daemons at boot: as a unit of the system for root, and of the user's own manager otherwise.
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BilletError } from '../../model/errors.ts';
import { replaceFile } from '../files/files.ts';
import { baseEnvironment } from './environment.ts';
import { type RunResult, run } from './run.ts';
import { isRoot } from './users.ts';

const SYSTEMCTL_TIMEOUT_MS = 25_000;

export function hasSystemd(): boolean {
  return existsSync('/run/systemd/system');
}

/** Whether systemd can start a daemon at boot. A user's own manager starts at boot only if the user lingers. */
export function canStartAtBoot(): boolean {
  return hasSystemd() && (isRoot() || existsSync(`/var/lib/systemd/linger/${baseEnvironment().USER}`));
}

const literal = (text: string): string => text.replaceAll('%', '%%');
const word = (text: string): string => literal(JSON.stringify(text));

export class SystemdUnit {
  readonly name: string;
  readonly #path: string;
  readonly #scope = isRoot() ? [] : ['--user'];

  constructor(name: string) {
    this.name = `${name.replace(/[^\w.-]/g, '-')}.service`;
    const directory = isRoot() ? '/etc/systemd/system' : `${baseEnvironment().HOME}/.config/systemd/user`;
    this.#path = join(directory, this.name);
  }

  get isInstalled(): boolean {
    return existsSync(this.#path) && hasSystemd();
  }

  get statusCommand(): string {
    return ['systemctl', ...this.#scope, 'status', this.name].join(' ');
  }

  async install([program = '', ...args]: string[], log: string): Promise<void> {
    const text = `# Written by billet, which replaces it without notice. Put your changes in a drop-in.
[Unit]
Description=${this.name.replace(/^billet-(\w+).*/, "billet's $1")}
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=${[word(program), ...args.map((arg) => word(arg).replaceAll('$', '$$$$'))].join(' ')}
StandardOutput=append:${literal(log)}
StandardError=inherit
# It exits with 0 only when billet has asked it to.
Restart=always
RestartPreventExitStatus=0
# Services run in cgroups below this unit's, and outlive it.
Delegate=yes
KillMode=process
TasksMax=infinity

[Install]
WantedBy=${isRoot() ? 'multi-user' : 'default'}.target
`;
    const isCurrent = this.isInstalled && readFileSync(this.#path, 'utf8') === text;
    if (isCurrent && (await this.#systemctl('is-enabled', this.name)).code === 0) return;
    mkdirSync(dirname(this.#path), { recursive: true });
    replaceFile(this.#path, text);
    chmodSync(this.#path, 0o644);
    // Enabling reloads the manager too.
    await this.#systemctlOrThrow('enable', this.name);
  }

  /**
   * Starts the unit without waiting for network-online.target. The caller has reached the machine, so its network is
   * up.
   */
  start(): Promise<void> {
    return this.#systemctlOrThrow('start', '--job-mode=ignore-dependencies', this.name);
  }

  async isActive(): Promise<boolean> {
    return (await this.#systemctl('is-active', this.name)).code === 0;
  }

  /** Stops the daemon, and removes its unit. */
  async remove(): Promise<void> {
    if (!this.isInstalled) return;
    await this.#systemctlOrThrow('disable', '--now', '--no-reload', this.name);
    rmSync(this.#path);
    await this.#systemctlOrThrow('daemon-reload');
  }

  #systemctl(...args: string[]): Promise<RunResult> {
    const env = { ...baseEnvironment(), XDG_RUNTIME_DIR: `/run/user/${process.getuid?.()}` };
    return run(['systemctl', ...this.#scope, ...args], { env, timeout: SYSTEMCTL_TIMEOUT_MS });
  }

  async #systemctlOrThrow(verb: string, ...args: string[]): Promise<void> {
    const { code, output } = await this.#systemctl(verb, ...args);
    if (code !== 0) throw new BilletError('failed', `systemctl ${verb} failed: ${output[0] ?? 'it did not answer'}`);
  }
}
