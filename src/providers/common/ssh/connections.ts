// One OpenSSH connection to each host, which all commands on that host share.
import { mkdirSync, rmSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Semaphore } from 'async-mutex';
import { lastLines } from '../../../system/processes/run.ts';
import type { Channel } from '../../provider.ts';
import { quoted } from '../../script.ts';
import { Client, ERRANDS } from './client.ts';
import { destination, explain, type Login, options, UNATTENDED, Unreachable } from './openssh.ts';
import { type Keyring, logInShared } from './shared-logins.ts';

/** The login shell may be csh or fish, so it sees only these words. The command follows on standard input. */
const READ_COMMAND = `exec sh -c 'read -r command && eval "$command"'`;
/** Long enough for a deploy to use the connection that its plan opened. */
const IDLE_TIME = 30_000;
/** A jump host's sshd starts to drop logins when more than ten are under way. */
const LOGINS_TO_A_PROXY = 8;

/** Words for a line of shell, with no line break in them. */
export function words(argv: string[]): string {
  return argv.map((word) => quoted(word).replaceAll('\n', `'"$newline"'`)).join(' ');
}

interface Master {
  client: Client;
  /** Runs a command through it. */
  args: string[];
  /** Its own shell is on an errand. */
  busy?: boolean;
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
  /** Limits the logins under way through each jump host or proxy command. */
  readonly #loginSlots = new Map<string, Semaphore>();
  readonly #keyring: Keyring | undefined;
  #made = 0;

  constructor(folder: string, keyring?: Keyring) {
    this.#keyring = keyring;
    this.folder = folder;
    rmSync(folder, { recursive: true, force: true });
  }

  /**
   * Runs a line of shell on the host. See `words`. `agent` is the socket of an SSH agent. An `errand` reads no input, and
   * gives all that it printed at its end, on both streams. It is left to the connection's own shell if that is free,
   * which spares starting a session.
   */
  run(login: Login, line: string, agent: string | undefined, signal: AbortSignal, { errand = false } = {}): Channel {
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

    const broken = ({ complaint }: Client): Unreachable => {
      const silent = lastLines(complaint).at(-1)?.includes('not responding');
      return new Unreachable(login, silent ? 'it has stopped answering' : 'the connection ended');
    };
    const inOwnShell = async (open: Master): Promise<void> => {
      open.busy = true;
      const printed = await open.client.errand(line);
      open.busy = false;
      if (printed === undefined) throw await open.client.ended.then(() => broken(open.client));
      channel.stderr.end(printed);
      channel.stdout.end(printed);
    };
    const session = async ({ client: leader, args }: Master): Promise<void> => {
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
      if (code === 255 && (await Promise.race([leader.ended, sleep(250, 'alive')])) !== 'alive') throw broken(leader);
      if (!begun) throw new Unreachable(login, explain(client.complaint, login, agent));
      channel.stdout.end();
    };
    const start = async (open: Master): Promise<void> => {
      if (channel.stdout.destroyed) return;
      await (errand && !open.busy ? inOwnShell(open) : session(open));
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
      this.#throttled(/^proxy(?:jump|command) (.*)/m.exec(settings)?.[1], async () => {
        const client = new Client(['-oControlMaster=yes', ...overrides, ...args], this.folder, agent);
        if (!(await client.begin(ERRANDS))) throw refusal(client);
        client.child.stdout.resume();
        return { client, args: ['-oControlMaster=no', ...overrides, ...args] };
      });
    if (!this.#keyring || login.pinned) return logIn([]);
    const undo = ({ client }: Master): void => void client.child.kill();
    return logInShared(this.#keyring, { login, settings, folder: this.folder, logIn, undo });
  }

  #throttled<T>(proxy: string | undefined, logIn: () => Promise<T>): Promise<T> {
    if (!proxy) return logIn();
    const slots = this.#loginSlots.get(proxy) ?? new Semaphore(LOGINS_TO_A_PROXY);
    this.#loginSlots.set(proxy, slots);
    return slots.runExclusive(logIn);
  }
}
