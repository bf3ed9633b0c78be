// Asks a home's controller through its socket. A start of the command costs a hundred times as much CPU.
import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { connectToDaemon } from '../../src/system/processes/daemon.ts';

const ANSWER_TIMEOUT_MS = 60_000;

/** The body of the answer. Gives nothing if no controller runs, if it goes away, or if it answers with an error. */
export async function askController(home: string, method: string, path: string, body?: object) {
  const socket = await connectToDaemon(join(home, 'controller'));
  if (!socket) return undefined;
  try {
    const signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
    const sent = request({ createConnection: () => socket, method, path: `/v1${path}`, signal });
    sent.on('error', () => {}).end(body && JSON.stringify(body));
    const [response] = await once(sent, 'response');
    return response.statusCode === 200 ? await text(response) : undefined;
  } catch {
    return undefined;
  } finally {
    socket.destroy();
  }
}
