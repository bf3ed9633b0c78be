// Streamed responses: a JSON value to a line, or server-sent events.
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import type { Failure } from '../../model/errors.ts';
import type { HttpContext } from './context.ts';
import type { Send, StreamType } from './route.ts';

/** How long a TCP client may read nothing. The unix socket has no limit, since its reader may be a pager. */
const SLOW_READER_TIMEOUT_MS = 60_000;
const TOKEN_CHECK_INTERVAL_MS = 2000;
/** A stream with no value yet sends its headers after this time, so that the client knows that it is open. */
const HEADERS_DELAY_MS = 100;

const FRAMES: Record<StreamType, (json: string, id?: string) => string> = {
  'application/x-ndjson': (json) => `${json}\n`,
  'text/event-stream': (json, id) => `${id ? `id: ${id}\n` : ''}data: ${json}\n\n`,
};

/**
 * Sends what `produce` sends. `disconnected` must date from the request's arrival, since the client may have left while
 * it was being authenticated.
 */
export async function serveStream<Value>(
  { env: { authenticator, incoming, outgoing } }: HttpContext,
  disconnected: AbortSignal,
  type: StreamType,
  describe: (error: unknown) => Failure,
  produce: (send: Send<Value>) => Promise<void>,
): Promise<Response> {
  const open = (): void => {
    if (!outgoing.headersSent) outgoing.writeHead(200, { 'content-type': type }).flushHeaders();
  };
  const drained = (): Promise<void> =>
    new Promise((resolve) => {
      const timer = authenticator.local ? undefined : setTimeout(() => outgoing.destroy(), SLOW_READER_TIMEOUT_MS);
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
  // Values are written in batches. They come in thousands, and a write for each would be most of the cost.
  const send: Send<unknown> = async (value, id) => {
    if (disconnected.aborted || outgoing.writableEnded) return;
    open();
    if (!unsent) process.nextTick(flush);
    unsent += FRAMES[type](JSON.stringify(value), id);
    if (unsent.length >= outgoing.writableHighWaterMark) flush();
    if (outgoing.writableNeedDrain) await drained();
  };
  // A check that fails leaves the stream open: an unreachable store does not mean a revoked token.
  const checkToken = (): Promise<unknown> =>
    authenticator.identify(incoming).then(
      (caller) => caller ?? outgoing.destroy(),
      () => {},
    );

  const timers = [
    setTimeout(open, HEADERS_DELAY_MS),
    authenticator.local ? undefined : setInterval(checkToken, TOKEN_CHECK_INTERVAL_MS),
  ];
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
