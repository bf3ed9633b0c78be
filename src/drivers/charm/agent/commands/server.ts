// The socket that hook commands call, shared by all charms on a machine. client.pl describes the protocol.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { BilletError } from '../../../../model/errors.ts';
import { withSocketPath } from '../../../../system/processes/daemon.ts';
import type { HookContext } from '../context.ts';
import { COMMAND_NAMES, type Outcome, runCommand } from './commands.ts';

const ENDED = 'the hook that it belongs to has ended';

export class HookCommandServer {
  readonly #directory: string;
  readonly #client: string;
  readonly #contexts = new Map<string, HookContext>();
  #listening: Promise<void> | undefined;

  /** `client` is the source of the program that every hook command runs. */
  constructor(directory: string, client: string) {
    this.#directory = directory;
    this.#client = client;
  }

  /** Answers hook commands for `context` while `work` runs. `work` gets the commands' directory and their variables. */
  async serve<T>(context: HookContext, work: (bin: string, env: Record<string, string>) => Promise<T>): Promise<T> {
    this.#listening ??= this.#listen().catch((error) => {
      this.#listening = undefined;
      throw error;
    });
    await this.#listening;
    const id = randomBytes(12).toString('hex');
    this.#contexts.set(id, context);
    try {
      return await work(join(this.#directory, 'bin'), {
        JUJU_CONTEXT_ID: id,
        JUJU_AGENT_SOCKET_ADDRESS: join(this.#directory, 'socket'),
        JUJU_AGENT_SOCKET_NETWORK: 'unix',
        // Keeps Perl from warning about a locale that the machine lacks.
        PERL_BADLANG: '0',
      });
    } finally {
      this.#contexts.delete(id);
    }
  }

  async #listen(): Promise<void> {
    const [, perl = ''] = /^#!(\S+)/.exec(this.#client) ?? [];
    if (!existsSync(perl))
      throw new BilletError('failed', `cannot run hook commands: they need ${perl}; install Perl on this machine`);
    const bin = join(this.#directory, 'bin');
    const client = join(this.#directory, 'client');
    for (const stale of [bin, client, join(this.#directory, 'socket')]) rmSync(stale, { recursive: true, force: true });
    mkdirSync(bin, { recursive: true });
    writeFileSync(client, this.#client, { mode: 0o755 });
    for (const name of COMMAND_NAMES) symlinkSync(client, join(bin, name));
    // If the client disconnects, there is nobody to report an error to.
    const server = createServer((socket) => void this.#answer(socket).catch(() => socket.destroy()));
    await withSocketPath(this.#directory, (path) => once(server.listen(path), 'listening'));
  }

  async #answer(socket: Socket): Promise<void> {
    socket.on('error', () => {});
    const messages = messagesFrom(socket);
    const receive = async (): Promise<Buffer> =>
      (await messages.next()).value ?? Promise.reject(new Error('the client hung up'));
    const read = async (path: string): Promise<Buffer> => {
      socket.write(withLength(Buffer.from(`r${path}`)));
      const answer = await receive();
      // The hook may have ended during the read, and a process that it left behind must not change committed state.
      if (!this.#contexts.has(id)) throw new BilletError('failed', `cannot run ${name}: ${ENDED}`);
      if (answer.toString('latin1', 0, 1) === '+') return answer.subarray(1);
      throw new BilletError('failed', `cannot read ${path}: ${answer.subarray(1)}`);
    };
    const [id = '', name = '', ...args] = (await receive()).toString().split('\0');
    const context = this.#contexts.get(id);
    const { status, stdout, stderr }: Outcome = context
      ? await runCommand(name, args, context, read)
      : { status: 1, stdout: '', stderr: `ERROR cannot run ${name}: ${ENDED}\n` };
    const outcome = [Buffer.from('x'), Buffer.of(status), withLength(Buffer.from(stdout)), Buffer.from(stderr)];
    socket.end(withLength(Buffer.concat(outcome)), () => socket.destroy());
  }
}

function withLength(bytes: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

async function* messagesFrom(socket: Socket): AsyncGenerator<Buffer, undefined> {
  let held = Buffer.alloc(0);
  for await (const bytes of socket) {
    held = Buffer.concat([held, bytes]);
    while (held.length >= 4 && held.length >= 4 + held.readUInt32BE()) {
      const end = 4 + held.readUInt32BE();
      yield held.subarray(4, end);
      held = held.subarray(end);
    }
  }
}
