// The options that billet gives the system's OpenSSH, and how it explains OpenSSH's errors.
import { existsSync } from 'node:fs';
import { BilletError } from '../../../model/errors.ts';
import { lastLines } from '../../../system/processes/run.ts';

/** How to log in to a host. What is left out comes from the user's ~/.ssh/config. */
export interface Login {
  /** The host's name in messages. */
  name: string;
  address: string;
  port?: number;
  user?: string;
  identity?: string;
  /** For a host whose keys billet has made: the options that make ssh trust only those keys. */
  pinned?: Record<string, string>;
}

export class Unreachable extends BilletError {
  readonly why: string;
  /** What ssh printed on standard error. */
  readonly stderr: string;

  constructor({ name }: Login, why: string, stderr = '') {
    super('unavailable', `cannot reach ${name}: ${why}`);
    this.why = why;
    this.stderr = stderr;
  }
}

export function options(settings: Record<string, string | number>): string[] {
  return Object.entries(settings).map(([name, value]) => `-o${name}=${value}`);
}

/** Options that turn off prompts, which nobody would answer, and what a user has set up for interactive logins. */
export const UNATTENDED = options({
  BatchMode: 'yes',
  RequestTTY: 'no',
  RemoteCommand: 'none',
  ControlPersist: 'no',
  ClearAllForwardings: 'yes',
  ForwardAgent: 'no',
  ForwardX11: 'no',
  PermitLocalCommand: 'no',
  LogLevel: 'INFO',
  ConnectTimeout: 10,
  // sshd answers these keep-alives itself, however busy the agent is.
  ServerAliveInterval: 2,
  ServerAliveCountMax: 4,
});

/** Quotes a path for an -o option, which unlike -i can take a path with any character in it. */
export function pathOption(path: string): string {
  return `"${path.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
}

/** The arguments that say where to log in. They end with the address, which `--` keeps from being read as an option. */
export function destination({ address, port, user, identity, pinned = {} }: Login): string[] {
  return [
    ...(port ? ['-p', String(port)] : []),
    ...(user ? ['-l', user] : []),
    ...(identity ? options({ IdentityFile: pathOption(identity) }) : []),
    ...options(pinned),
    '--',
    address,
  ];
}

/**
 * Turns ssh's standard error into a reason with advice. It matches the text, since the exit status is 255 for every
 * failure. An unknown message is passed on as it is.
 */
export function explain(stderr: string, { identity, pinned }: Login, agent: string | undefined): string {
  const last =
    lastLines(stderr)
      .at(-1)
      ?.replace(/^ssh: (connect to host \S+ )?/, '') ?? 'the connection ended';
  if (last.startsWith('Could not resolve hostname'))
    return `its name is unknown (${last.split(': ').at(-1)}); check the spelling, and ~/.ssh/config`;
  if (last === 'Host key verification failed.') {
    if (pinned) return 'what answers there lacks the host key that billet gave the machine';
    const [, file, line] = /^Offending \S+ key in (.*):(\d+)/m.exec(stderr) ?? [];
    return file
      ? `its host key has changed; if you know why, delete line ${line} of ${file}`
      : 'its host key is unknown, and your SSH settings accept no new one; log in once with ssh to record it';
  }
  const [, user] = /^(\S+)@\S+: Permission denied/.exec(last) ?? [];
  if (!user) return last;
  if (pinned) return `it refused the login as ${user}`;
  const unusable = /^(no such identity: .*|Load key .*)/m.exec(stderr)?.[1];
  if (identity && unusable) return `it refused the login as ${user} (${unusable.trim()}); check "identity"`;
  const refusal = `it refused the login as ${user}${identity ? ` with the key ${identity}` : ''}`;
  return agent && existsSync(agent)
    ? `${refusal}; check the user, and that your SSH agent or "identity" has a key for it`
    : `${refusal}, and billet has no SSH agent; if the key is in one, run billet again with SSH_AUTH_SOCK set, else check the user and "identity"`;
}
