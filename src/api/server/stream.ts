// Answers that go on: a JSON value to a line, or server-sent events.
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import type { Failure } from '../../model/errors.ts';
import type { Call } from './context.ts';
import type { Send, StreamType } from './route.ts';

/** How long a reader over TCP may take nothing. On the socket it may be a pager, and its user's own business. */
const PATIENCE = 60_000;
const TOKEN_CHECK = 2000;
/** A stream that has nothing to say yet still tells its client that it is open. */
const OPEN_WITHIN = 100;

const FRAMES: Record<StreamType, (json: string, id?: string) => string> = {
  'application/x-ndjson': (json) => `${json}\n`,
  'text/event-stream': (json, id) => `${id ? `id: ${id}\n` : ''}data: ${json}\n\n`,
};

/** `gone` dates from the request's arrival, since the client may have left while it was being admitted. */
export async function serveStream<Value>(
  { env: { door, incoming, outgoing } }: Call,
  gone: AbortSignal,
  type: StreamType,
  describe: (error: unknown) => Failure,
  produce: (send: Send<Value>) => Promise<void>,
): Promise<Response> {
  const open = (): void => {
    if (!outgoing.headersSent) outgoing.writeHead(200, { 'content-type': type }).flushHeaders();
  };
  const drained = (): Promise<void> =>
    new Promise((resolve) => {
      const timer = door.local ? undefined : setTimeout(() => outgoing.destroy(), PATIENCE);
      const done = (): void => {
        clearTimeout(timer);
        outgoing.off('drain', done).off('close', done);
        resolve();
      };
      outgoing.on('drain', done).on('close', done);
    });
  let unsent = '';
  const flush = (): void => {
    if (unsent && !outgoing.writableEnded) outgoing.write(unsent);
    unsent = '';
  };
  // Values come in thousands, and a write for each would cost both ends more than the values do.
  const send: Send<unknown> = async (value, id) => {
    if (gone.aborted || outgoing.writableEnded) return;
    open();
    if (!unsent) process.nextTick(flush);
    unsent += FRAMES[type](JSON.stringify(value), id);
    if (unsent.length >= outgoing.writableHighWaterMark) flush();
    if (outgoing.writableNeedDrain) await drained();
  };
  // While the store is away nothing is known against the token.
  const checkToken = (): Promise<unknown> =>
    door.identify(incoming).then(
      (caller) => caller ?? outgoing.destroy(),
      () => {},
    );

  const timers = [setTimeout(open, OPEN_WITHIN), door.local ? undefined : setInterval(checkToken, TOKEN_CHECK)];
  try {
    await produce(send);
    open();
  } catch (error) {
    if (!outgoing.headersSent) throw error;
    await send({ kind: 'error', ...describe(error) });
  } finally {
    for (const timer of timers) clearTimeout(timer);
  }
  flush();
  outgoing.end();
  return RESPONSE_ALREADY_SENT;
}
