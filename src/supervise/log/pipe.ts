import { chmodSync, constants, existsSync, openSync, readSync, rmSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import { join } from 'node:path';
import { BilletError, errnoOf } from '../../model/errors.ts';
import { run } from '../../system/processes/run.ts';
import { SYSTEM_PATH } from '../../system/processes/users.ts';
import { batched } from '../waiting.ts';
import { appointStandIn, dismissStandIn } from './fallback-reader.ts';

/** A pause after each read gathers small writes, and keeps a flood from taking the agent's time from other units. */
const PAUSE = 2;

const makePipes = batched((paths: string[]) => run(['mkfifo', ...paths], { env: { PATH: SYSTEM_PATH } }));

// Each read is handed on before the next begins, so all pipes can share this.
const buffer = Buffer.allocUnsafeSlow(64 * 1024);

/**
 * The named pipe that a service writes its output to. Unlike a file it cannot grow, and unlike a plain pipe it can be
 * opened again by the next agent.
 */
export class LogPipe {
  readonly path: string;
  readonly #folder: string;
  readonly #receive: (bytes: Buffer) => void;
  #reader: { fd: number; socket: Socket } | undefined;

  constructor(folder: string, receive: (bytes: Buffer) => void) {
    this.path = join(folder, 'pipe');
    this.#folder = folder;
    this.#receive = receive;
    if (!existsSync(this.path)) return;
    dismissStandIn(folder);
    this.#listen();
  }

  /** A descriptor for the service, which the caller closes. It reads too, so that a write never raises SIGPIPE. */
  async open(): Promise<number> {
    if (!existsSync(this.path)) {
      const { output } = await makePipes(this.path);
      if (!existsSync(this.path)) throw new BilletError('failed', `cannot make the log's pipe: ${output.join(' ')}`);
      // Lets a service of any user open /dev/stdout. The folder keeps everyone else out.
      chmodSync(this.path, 0o666);
    }
    if (!this.#reader) this.#listen();
    return openSync(this.path, constants.O_RDWR);
  }

  /** Takes in what has been written so far. */
  flush(): void {
    try {
      if (this.#reader) this.#receive(buffer.subarray(0, readSync(this.#reader.fd, buffer)));
    } catch (error) {
      if (errnoOf(error) !== 'EAGAIN') throw error;
    }
  }

  close(): void {
    this.flush();
    this.#reader?.socket.destroy();
    this.#reader = undefined;
    // With no pipe, the stand-in writes nothing into a folder that is being deleted.
    rmSync(this.path, { force: true });
  }

  #listen(): void {
    const fd = openSync(this.path, constants.O_RDWR | constants.O_NONBLOCK);
    const callback = (length: number): boolean => {
      this.#receive(buffer.subarray(0, length));
      setTimeout(() => socket.destroyed || socket.resume(), PAUSE).unref();
      return false;
    };
    const socket = new Socket({ fd, writable: false, onread: { buffer, callback } } as SocketConstructorOpts);
    this.#reader = { fd, socket: socket.unref().resume() };
    appointStandIn(this.#folder);
  }
}
