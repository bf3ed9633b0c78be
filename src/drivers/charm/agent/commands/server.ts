// What the charms on one machine share: the turn to run a hook, and the socket that their hook commands call.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { BilletError } from '../../../../model/errors.ts';
import { withSocketPath } from '../../../../system/processes/daemon.ts';
import type { HookContext } from '../context.ts';
import { CLIENT, PERL } from './client.ts';
import { COMMAND_NAMES, type Outcome, runCommand } from './commands.ts';

const ENDED = 'the hook that it belongs to has ended';

export class Switchboard {
  readonly #folder: string;
  readonly #contexts = new Map<string, HookContext>();
  #listening: Promise<void> | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** As in Juju, one hook runs on a machine at a time, so that two never meet in the package manager. */
  async inTurn<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    const earlier = this.#queue;
    let release = (): void => {};
    const released = new Promise<void>((resolve) => (release = resolve));
    this.#queue = earlier.then(() => released);
    let giveUp = (): void => {};
    try {
      await new Promise((resolve, reject) => {
        giveUp = () => reject(signal?.reason);
        signal?.addEventListener('abort', giveUp);
        void earlier.then(resolve);
      });
      return await work();
    } finally {
      signal?.removeEventListener('abort', giveUp);
      release();
    }
  }

  /** Answers for `context` as long as `work` lasts, and gives it the folder of the commands and their variables. */
  async serve<T>(context: HookContext, work: (bin: string, env: Record<string, string>) => Promise<T>): Promise<T> {
    this.#listening ??= this.#listen().catch((error) => {
      this.#listening = undefined;
      throw error;
    });
    await this.#listening;
    const id = randomBytes(12).toString('hex');
    this.#contexts.set(id, context);
    try {
      return await work(join(this.#folder, 'bin'), {
        JUJU_CONTEXT_ID: id,
        JUJU_AGENT_SOCKET_ADDRESS: join(this.#folder, 'socket'),
        JUJU_AGENT_SOCKET_NETWORK: 'unix',
        // A locale that the machine lacks is no concern of the hook commands'.
        PERL_BADLANG: '0',
      });
    } finally {
      this.#contexts.delete(id);
    }
  }

  async #listen(): Promise<void> {
    if (!existsSync(PERL))
      throw new BilletError('failed', `cannot run hook commands: they need ${PERL}; install Perl on this machine`);
    const bin = join(this.#folder, 'bin');
    const client = join(this.#folder, 'client');
    for (const stale of [bin, client, join(this.#folder, 'socket')]) rmSync(stale, { recursive: true, force: true });
    mkdirSync(bin, { recursive: true });
    writeFileSync(client, CLIENT, { mode: 0o755 });
    for (const name of COMMAND_NAMES) symlinkSync(client, join(bin, name));
    // A caller that goes away has nobody left to tell.
    const server = createServer((socket) => void this.#answer(socket).catch(() => socket.destroy()));
    await withSocketPath(this.#folder, (path) => once(server.listen(path), 'listening'));
  }

  async #answer(socket: Socket): Promise<void> {
    socket.on('error', () => {});
    const messages = messagesFrom(socket);
    const take = async (): Promise<Buffer> => (await messages.next()).value ?? Promise.reject(new Error('it hung up'));
    const read = async (path: string): Promise<Buffer> => {
      socket.write(counted(Buffer.from(`r${path}`)));
      const answer = await take();
      // A process that a hook left behind must not write to books that have been closed meanwhile.
      if (!this.#contexts.has(id)) throw new BilletError('failed', `cannot run ${name}: ${ENDED}`);
      if (answer.toString('latin1', 0, 1) === '+') return answer.subarray(1);
      throw new BilletError('failed', `cannot read ${path}: ${answer.subarray(1)}`);
    };
    const [id = '', name = '', ...args] = (await take()).toString().split('\0');
    const context = this.#contexts.get(id);
    const { status, stdout, stderr }: Outcome = context
      ? await runCommand(name, args, context, read)
      : { status: 1, stdout: '', stderr: `ERROR cannot run ${name}: ${ENDED}\n` };
    const outcome = [Buffer.from('x'), Buffer.of(status), counted(Buffer.from(stdout)), Buffer.from(stderr)];
    socket.end(counted(Buffer.concat(outcome)), () => socket.destroy());
  }
}

function counted(bytes: Buffer): Buffer {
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
