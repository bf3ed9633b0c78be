import { chmodSync, constants, existsSync, openSync, readSync, rmSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import { join } from 'node:path';
import { BilletError, errnoOf } from '../../model/errors.ts';
import { run } from '../../system/processes/run.ts';
import { SYSTEM_PATH } from '../../system/processes/users.ts';
import { batched } from '../waiting.ts';
import { addToFallbackReader, stopEarlierFallbackReader } from './fallback-reader.ts';

/** The pause after each read. It gathers small writes, and keeps one noisy service from starving the other units. */
const READ_PAUSE_MS = 2;

const makePipes = batched((paths: string[]) => run(['mkfifo', ...paths], { env: { PATH: SYSTEM_PATH } }));

// All pipes share this buffer, because each read is consumed before the next begins.
const buffer = Buffer.allocUnsafeSlow(64 * 1024);

/**
 * The named pipe to which a service writes its output. Unlike a file it cannot grow, and unlike an anonymous pipe the
 * next agent can reopen it.
 */
export class LogPipe {
  readonly path: string;
  readonly #directory: string;
  readonly #receive: (bytes: Buffer) => void;
  #reader: { fd: number; socket: Socket } | undefined;

  constructor(directory: string, receive: (bytes: Buffer) => void) {
    this.path = join(directory, 'pipe');
    this.#directory = directory;
    this.#receive = receive;
    if (!existsSync(this.path)) return;
    stopEarlierFallbackReader(directory);
    this.#listen();
  }

  /**
   * Opens a descriptor for the service, which the caller closes. It is open for reading too, so no write raises
   * SIGPIPE.
   */
  async open(): Promise<number> {
    if (!existsSync(this.path)) {
      const { output } = await makePipes(this.path);
      if (!existsSync(this.path)) throw new BilletError('failed', `cannot make the log's pipe: ${output.join(' ')}`);
      // The mode lets a service of any user open /dev/stdout. The directory's mode keeps everyone else out.
      chmodSync(this.path, 0o666);
    }
    if (!this.#reader) this.#listen();
    return openSync(this.path, constants.O_RDWR);
  }

  /** Reads what the service has written so far. */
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
    // Deleting the pipe keeps the fallback reader from writing into a directory that is being deleted.
    rmSync(this.path, { force: true });
  }

  #listen(): void {
    const fd = openSync(this.path, constants.O_RDWR | constants.O_NONBLOCK);
    const callback = (length: number): boolean => {
      this.#receive(buffer.subarray(0, length));
      setTimeout(() => socket.destroyed || socket.resume(), READ_PAUSE_MS).unref();
      return false;
    };
    const socket = new Socket({ fd, writable: false, onread: { buffer, callback } } as SocketConstructorOpts);
    this.#reader = { fd, socket: socket.unref().resume() };
    addToFallbackReader(this.#directory);
  }
}
