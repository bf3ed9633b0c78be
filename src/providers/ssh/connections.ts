// One OpenSSH connection to each host, which all commands on that host share.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf } from '../../model/errors.ts';
import { baseEnvironment } from '../../system/environment.ts';
import { lastLines } from '../../system/run.ts';
import type { Channel } from '../provider.ts';
import { quoted } from '../script.ts';
import { destination, explain, type Login, options, UNATTENDED, Unreachable } from './openssh.ts';
import { type Keyring, logInShared } from './shared-logins.ts';

/** The login shell may be csh or fish, so it sees only these words. The command follows on standard input. */
const READ_COMMAND = `exec sh -c 'read -r command && eval "$command"'`;
/** What comes before this is the login's own noise. */
const START = 'billet:start\n';
const LOGIN_TIMEOUT = 30_000;
/** Long enough for a deploy to use the connection that its plan opened. */
const IDLE_TIME = 30_000;
/** A jump host's sshd starts to drop logins when more than ten are under way. */
const LOGINS_TO_A_PROXY = 8;

/** Words for a line of shell, with no line break in them. */
export function words(argv: string[]): string {
  return argv.map((word) => quoted(word).replaceAll('\n', `'"$newline"'`)).join(' ');
}

/** One run of ssh. */
class Client {
  readonly child: ChildProcessWithoutNullStreams;
  /** With its exit status. */
  readonly ended: Promise<number | null>;
  complaint = '';

  constructor(args: string[], cwd: string, agent: string | undefined) {
    this.child = spawn('ssh', args, { cwd, env: { ...baseEnvironment(), ...(agent && { SSH_AUTH_SOCK: agent }) } });
    this.ended = new Promise((resolve) => this.child.on('close', resolve));
    this.child.on('error', (error) => {
      this.complaint = errnoOf(error) === 'ENOENT' ? "there is no ssh here; install OpenSSH's client" : error.message;
    });
    this.child.stdin.on('error', () => {});
    this.child.stderr.on('data', (bytes: Buffer) => {
      this.complaint = (this.complaint + bytes).slice(-4000);
    });
  }

  /** Whether the host has begun to run the line. From then on, standard output is the line's alone. */
  begin(line: string): Promise<boolean> {
    const { stdin, stdout } = this.child;
    stdin.write(`newline=\${IFS#??}; printf '%s\\n' ${START.trim()}; ${line}\n`);
    const timer = setTimeout(() => {
      this.complaint = 'the login does not finish; see whether its start-up files wait for something';
      this.child.kill();
    }, LOGIN_TIMEOUT);
    return new Promise<boolean>((resolve) => {
      let noise = Buffer.alloc(0);
      const onData = (bytes: Buffer): void => {
        noise = Buffer.concat([noise.subarray(-1000), bytes]);
        const at = noise.indexOf(START);
        if (at < 0) return;
        stdout.off('data', onData).pause();
        stdout.unshift(noise.subarray(at + START.length));
        resolve(true);
      };
      stdout.on('data', onData);
      void this.ended.then((code) => {
        // It was the host that gave up, and nologin, for one, says why on standard output.
        if (code !== 255 && code !== null) this.complaint += `\n${noise}`;
        resolve(false);
      });
    }).finally(() => clearTimeout(timer));
  }
}

interface Master {
  client: Client;
  /** Runs a command through it. */
  args: string[];
}

interface Connection {
  master: Promise<Master>;
  users: number;
  idle?: NodeJS.Timeout;
}

export class Connections {
  /** For sockets and keys, which last no longer than the controller. ssh runs in it, since a socket's whole path may be too long. */
  readonly folder: string;
  readonly #open = new Map<string, Connection>();
  /** By proxy: when each of its latest logins will have ended. */
  readonly #logins = new Map<string, Promise<unknown>[]>();
  readonly #keyring: Keyring | undefined;
  #made = 0;

  constructor(folder: string, keyring?: Keyring) {
    this.#keyring = keyring;
    this.folder = folder;
    rmSync(folder, { recursive: true, force: true });
  }

  /** Runs a line of shell on the host. See `words`. `agent` is the socket of an SSH agent. */
  run(login: Login, line: string, agent: string | undefined, signal: AbortSignal): Channel {
    const channel = { stdin: new PassThrough(), stdout: new PassThrough(), stderr: new PassThrough() };
    const abort = (): void => void channel.stdout.destroy();
    const { master, done } = this.#use(login, agent);
    signal.addEventListener('abort', abort);
    channel.stdout
      .on('error', () => {})
      .on('close', () => {
        signal.removeEventListener('abort', abort);
        channel.stdin.destroy();
        if (!channel.stdout.readableEnded) channel.stderr.destroy();
      });
    if (signal.aborted) abort();

    const session = async ({ client: leader, args }: Master): Promise<void> => {
      if (channel.stdout.destroyed) return;
      const client = new Client(args, this.folder, agent);
      const { child } = client;
      channel.stdout.on('close', () => {
        child.kill();
        child.stdout.destroy();
      });
      child.stderr.pipe(channel.stderr);
      const begun = await client.begin(line);
      channel.stdin.pipe(child.stdin);
      if (begun) child.stdout.pipe(channel.stdout, { end: false });
      const code = await client.ended;
      // When the connection breaks, only the process that held it knows why, and it ends at the same moment.
      if (code === 255 && (await Promise.race([leader.ended, sleep(250, 'alive')])) !== 'alive') {
        const silent = lastLines(leader.complaint).at(-1)?.includes('not responding');
        throw new Unreachable(login, silent ? 'it has stopped answering' : 'the connection ended');
      }
      if (!begun) throw new Unreachable(login, explain(client.complaint, login, agent));
      channel.stdout.end();
    };
    master
      .then(session)
      .catch((error) => channel.stdout.destroy(error))
      .finally(done);
    return channel;
  }

  #use(login: Login, agent: string | undefined): { master: Promise<Master>; done(): void } {
    const key = JSON.stringify(destination(login));
    const known = this.#open.get(key);
    const connection = known ?? { master: this.#connect(login, agent), users: 0 };
    const forget = (): void => {
      if (this.#open.get(key) === connection) this.#open.delete(key);
    };
    if (!known) {
      this.#open.set(key, connection);
      connection.master.then(({ client }) => client.ended.then(forget), forget);
    }
    const hangUp = (): void => {
      forget();
      connection.master.then(
        ({ client }) => client.child.kill(),
        () => {},
      );
    };
    connection.users++;
    clearTimeout(connection.idle);
    return {
      master: connection.master,
      done() {
        if (--connection.users === 0) connection.idle = setTimeout(hangUp, IDLE_TIME).unref();
      },
    };
  }

  async #connect(login: Login, agent: string | undefined): Promise<Master> {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const refusal = ({ complaint }: Client): Unreachable =>
      new Unreachable(login, explain(complaint, login, agent), complaint);
    const asked = new Client(['-G', ...destination(login)], this.folder, agent);
    const settings = (await asked.child.stdout.toArray()).join('');
    if ((await asked.ended) !== 0) throw refusal(asked);

    // A user's stricter setting stands. A laxer one does not, so a changed key is always refused.
    const StrictHostKeyChecking = /^stricthostkeychecking (true|yes)$/m.test(settings) ? 'yes' : 'accept-new';
    const ControlPath = `./${process.pid}-${this.#made++}`;
    const args = [
      ...UNATTENDED,
      ...options({ StrictHostKeyChecking, ControlPath }),
      ...destination(login),
      READ_COMMAND,
    ];
    const logIn = (overrides: string[]): Promise<Master> =>
      this.#inTurn(/^proxy(?:jump|command) (.*)/m.exec(settings)?.[1], async () => {
        const client = new Client(['-oControlMaster=yes', ...overrides, ...args], this.folder, agent);
        // It waits for its standard input to close, so it ends with the controller, however that ends.
        if (!(await client.begin('read -r nothing'))) throw refusal(client);
        client.child.stdout.resume();
        return { client, args: ['-oControlMaster=no', ...overrides, ...args] };
      });
    if (!this.#keyring || login.pinned) return logIn([]);
    const undo = ({ client }: Master): void => void client.child.kill();
    return logInShared(this.#keyring, { login, settings, folder: this.folder, logIn, undo });
  }

  #inTurn<T>(proxy: string | undefined, logIn: () => Promise<T>): Promise<T> {
    if (!proxy) return logIn();
    const latest = this.#logins.get(proxy) ?? [];
    const result = Promise.resolve(latest.length < LOGINS_TO_A_PROXY || latest.shift()).then(logIn);
    this.#logins.set(proxy, [...latest, result.catch(() => {})]);
    return result;
  }
}
