// One OpenSSH connection to each host, which all commands on that host share.
import { mkdirSync, rmSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Semaphore } from 'async-mutex';
import { lastLines } from '../../../system/processes/run.ts';
import type { Channel } from '../../provider.ts';
import { quoted } from '../../script.ts';
import { Client, COMMAND_LOOP } from './client.ts';
import { destination, explain, type Login, options, UNATTENDED, Unreachable } from './openssh.ts';
import { type Keyring, logInShared } from './shared-logins.ts';

/**
 * The remote command, which reads the real one from standard input. The login shell may be csh or fish, so it sees only
 * this.
 */
const READ_COMMAND = `exec sh -c 'read -r command && eval "$command"'`;
/** How long an unused connection stays open: long enough for a deploy to use the connection that its plan opened. */
const IDLE_TIMEOUT_MS = 30_000;
/**
 * The limit on simultaneous logins through one proxy. A jump host's sshd starts to drop logins when more than ten are
 * under way.
 */
const MAX_LOGINS_PER_PROXY = 8;

/** Quotes arguments for a line of shell. Line breaks are escaped, since the host reads only one line. */
export function words(argv: string[]): string {
  return argv.map((word) => quoted(word).replaceAll('\n', `'"$newline"'`)).join(' ');
}

interface Master {
  client: Client;
  /** The arguments with which ssh runs a command through this connection. */
  args: string[];
  /** The connection's own shell is running a batch command. */
  busy?: boolean;
}

interface Connection {
  master: Promise<Master>;
  users: number;
  idle?: NodeJS.Timeout;
}

export class Connections {
  /**
   * Holds the sockets and keys, which last no longer than the controller. ssh runs in this directory, since a socket's
   * whole path may be too long.
   */
  readonly directory: string;
  readonly #open = new Map<string, Connection>();
  /** Limits the logins under way through each jump host or proxy command. */
  readonly #loginSlots = new Map<string, Semaphore>();
  readonly #keyring: Keyring | undefined;
  #nextSocket = 0;

  constructor(directory: string, keyring?: Keyring) {
    this.#keyring = keyring;
    this.directory = directory;
    rmSync(directory, { recursive: true, force: true });
  }

  /**
   * Runs a line of shell, quoted by `words`, on the host. `agent` is the socket of an SSH agent. A `batch` command
   * reads no input, and all that it printed arrives at its end, on both streams. It runs in the connection's own shell
   * if that is free, which spares starting a session.
   */
  run(login: Login, line: string, agent: string | undefined, signal: AbortSignal, { batch = false } = {}): Channel {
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

    const broken = ({ stderr }: Client): Unreachable => {
      const silent = lastLines(stderr).at(-1)?.includes('not responding');
      return new Unreachable(login, silent ? 'it has stopped answering' : 'the connection ended');
    };
    const inOwnShell = async (open: Master): Promise<void> => {
      open.busy = true;
      const printed = await open.client.runBatch(line);
      open.busy = false;
      if (printed === undefined) throw await open.client.ended.then(() => broken(open.client));
      channel.stderr.end(printed);
      channel.stdout.end(printed);
    };
    const session = async ({ client: masterClient, args }: Master): Promise<void> => {
      const client = new Client(args, this.directory, agent);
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
      // When the connection breaks, only the master process knows why, and it ends at the same moment.
      if (code === 255 && (await Promise.race([masterClient.ended, sleep(250, 'alive')])) !== 'alive')
        throw broken(masterClient);
      if (!begun) throw new Unreachable(login, explain(client.stderr, login, agent));
      channel.stdout.end();
    };
    const start = async (open: Master): Promise<void> => {
      if (channel.stdout.destroyed) return;
      await (batch && !open.busy ? inOwnShell(open) : session(open));
    };
    master
      .then(start)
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
        if (--connection.users === 0) connection.idle = setTimeout(hangUp, IDLE_TIMEOUT_MS).unref();
      },
    };
  }

  async #connect(login: Login, agent: string | undefined): Promise<Master> {
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    const loginError = ({ stderr }: Client): Unreachable =>
      new Unreachable(login, explain(stderr, login, agent), stderr);
    const asked = new Client(['-G', ...destination(login)], this.directory, agent);
    const settings = (await asked.child.stdout.toArray()).join('');
    if ((await asked.ended) !== 0) throw loginError(asked);

    // A user's stricter setting is kept. A laxer setting is overridden, so a changed key is always refused.
    const StrictHostKeyChecking = /^stricthostkeychecking (true|yes)$/m.test(settings) ? 'yes' : 'accept-new';
    const ControlPath = `./${process.pid}-${this.#nextSocket++}`;
    const args = [
      ...UNATTENDED,
      ...options({ StrictHostKeyChecking, ControlPath }),
      ...destination(login),
      READ_COMMAND,
    ];
    const logIn = (overrides: string[]): Promise<Master> =>
      this.#throttled(/^proxy(?:jump|command) (.*)/m.exec(settings)?.[1], async () => {
        const client = new Client(['-oControlMaster=yes', ...overrides, ...args], this.directory, agent);
        if (!(await client.begin(COMMAND_LOOP))) throw loginError(client);
        client.child.stdout.resume();
        return { client, args: ['-oControlMaster=no', ...overrides, ...args] };
      });
    if (!this.#keyring || login.pinned) return logIn([]);
    const undo = ({ client }: Master): void => void client.child.kill();
    return logInShared(this.#keyring, { login, settings, directory: this.directory, logIn, undo });
  }

  #throttled<T>(proxy: string | undefined, logIn: () => Promise<T>): Promise<T> {
    if (!proxy) return logIn();
    const slots = this.#loginSlots.get(proxy) ?? new Semaphore(MAX_LOGINS_PER_PROXY);
    this.#loginSlots.set(proxy, slots);
    return slots.runExclusive(logIn);
  }
}
