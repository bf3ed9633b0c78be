// Controllers that share a store pass on what they logged in with: the host's key, and the location's `identity`.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expandTilde } from '../../../system/home/home.ts';
import { baseEnvironment } from '../../../system/processes/environment.ts';
import { run } from '../../../system/processes/run.ts';
import { type Login, options, pathOption, Unreachable } from './openssh.ts';

export interface Keyring {
  /** The host's known_hosts lines, as any controller last stored them. */
  hostKeys(host: string): Promise<string | undefined>;
  putHostKeys(host: string, lines: string): Promise<void>;
  /** The private key that each controller has at this path, since one path may hold a different key on each. */
  identities(host: string, path: string): Promise<string[]>;
  putIdentity(host: string, path: string, key: string): Promise<void>;
}

interface Attempt<Result> {
  login: Login;
  /** The output of `ssh -G` for the login. */
  settings: string;
  /** A private directory, which is emptied at the controller's next start. */
  directory: string;
  /** `overrides` come before all other options. */
  logIn(overrides: string[]): Promise<Result>;
  undo(result: Result): void;
}

export async function logInShared<Result>(keyring: Keyring, attempt: Attempt<Result>): Promise<Result> {
  const { login, settings, directory } = attempt;
  const { name, identity } = login;
  const file = (content: string): string => {
    const path = join(directory, createHash('sha256').update(content).digest('hex'));
    if (!existsSync(path)) writeFileSync(path, content, { mode: 0o600 });
    return pathOption(path);
  };
  const ownKey = identity && readKey(identity);
  const others = new Set(identity ? await keyring.identities(name, identity) : []);
  const keys = [...others].filter((key) => key !== ownKey).flatMap((key) => options({ IdentityFile: file(key) }));
  const shared = await keyring.hostKeys(name);

  const strict = [...keys, ...options({ StrictHostKeyChecking: 'yes' })];
  let byOwnFile = shared === undefined;
  const logIn = async (): Promise<Result> => {
    if (shared === undefined) return attempt.logIn(keys);
    try {
      return await attempt.logIn([...strict, ...options({ UserKnownHostsFile: file(shared), UpdateHostKeys: 'no' })]);
    } catch (error) {
      if (!isAboutHostKey(error)) throw error;
    }
    // The host's key has changed. The new key is trusted only if a person has accepted it on this controller's host.
    byOwnFile = true;
    return attempt.logIn(strict).catch((error) => Promise.reject(isAboutHostKey(error) ? changed(login) : error));
  };
  const result = await logIn();
  try {
    const lines = byOwnFile && (await recordedKeys(settings));
    if (lines) await keyring.putHostKeys(name, lines);
    if (identity && ownKey) await keyring.putIdentity(name, identity, ownKey);
  } catch (error) {
    attempt.undo(result);
    throw error;
  }
  return result;
}

function isAboutHostKey(error: unknown): boolean {
  return error instanceof Unreachable && error.stderr.includes('Host key verification failed.');
}

function changed(login: Login): Unreachable {
  const advice = `if you know why, log in to it once with ssh from ${hostname()}, and accept the new key`;
  return new Unreachable(login, `its host key has changed; ${advice}`);
}

/** Reads a private key. It returns nothing for a file that cannot be read, which ssh itself then reports. */
function readKey(path: string): string | undefined {
  try {
    return readFileSync(expandTilde(path), 'utf8');
  } catch {
    return undefined;
  }
}

/** The host's lines in the user's known_hosts, which may be hashed. */
async function recordedKeys(settings: string): Promise<string> {
  const setting = (name: string): string | undefined => new RegExp(`^${name} (.*)`, 'm').exec(settings)?.[1];
  const [address = '', port] = [setting('hostname'), setting('port')];
  const host = setting('hostkeyalias') ?? (port === '22' ? address : `[${address}]:${port}`);
  const lines: string[] = [];
  for (const path of setting('userknownhostsfile')?.split(/ (?=[/~])/) ?? []) {
    const { code, stdout } = await run(['ssh-keygen', '-q', '-F', host, '-f', expandTilde(path)], {
      env: baseEnvironment(),
    });
    if (code === 0) lines.push(stdout);
  }
  return lines.join('');
}
