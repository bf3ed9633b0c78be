// The command line's side of the API.
import { type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isNewer } from '../../model/api/build.ts';
import type { ControllerInfo } from '../../model/api/requests.ts';
import type { DeploymentSummary } from '../../model/api/status.ts';
import { BilletError, type Failure, isBilletError } from '../../model/errors.ts';
import { CREDENTIALS_HEADER } from '../../model/machines/credentials.ts';
import { connectToDaemon } from '../../system/processes/daemon.ts';
import { tell } from '../output.ts';
import { ownBuild, ownControllerFolder, reachController, stopController } from './controller-process.ts';
import { offeredCredentials } from './credentials.ts';
import { remoteController, Unreachable } from './remote.ts';

/** The connection ended before the answer did. */
export class Disconnected extends BilletError {
  constructor() {
    super('unavailable', 'the controller went away before it answered; run the command again');
  }
}

const ATTEMPTS = 3;
const GREETING_TIMEOUT = 20_000;

async function send(socket: Socket, method: string, path: string, body?: string | Readable): Promise<IncomingMessage> {
  const headers = {
    ...remoteController()?.headers,
    [CREDENTIALS_HEADER]: new URLSearchParams(await offeredCredentials(remoteController() !== undefined)).toString(),
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = request({ createConnection: () => socket, method, path: `/v1${path}`, headers }, resolve);
    outgoing.on('error', (error) => reject(isBilletError(error) ? error : new Disconnected()));
    if (typeof body === 'object') body.on('error', reject).pipe(outgoing);
    else outgoing.end(body);
  });
  if (response.statusCode === 200) return response;
  const { error } = await json<Partial<Failure>>(response).catch(() => ({ error: undefined }));
  if (error?.problems) throw new BilletError(error.code, error.problems);
  if (!response.complete) throw new Disconnected();
  throw new BilletError(
    'unavailable',
    `the server answered ${response.statusCode}, and not as billet does; check BILLET_URL`,
  );
}

async function json<T>(response: IncomingMessage): Promise<T> {
  try {
    return JSON.parse(Buffer.concat(await response.toArray()).toString());
  } catch {
    throw new Disconnected();
  }
}

async function greet(socket: Socket): Promise<ControllerInfo> {
  const silent = new BilletError('unavailable', 'the controller does not answer; "billet controller stop" ends it');
  socket.setTimeout(GREETING_TIMEOUT, () => socket.destroy(silent));
  return json(await send(socket, 'GET', '/controller'));
}

function connectIfRunning(): Promise<Socket | undefined> {
  const remote = remoteController();
  if (!remote) return connectToDaemon(ownControllerFolder());
  return remote.connect().catch((error) => (error instanceof Unreachable ? undefined : Promise.reject(error)));
}

/** Never starts one. */
export async function runningController(): Promise<ControllerInfo | undefined> {
  const socket = await connectIfRunning();
  return socket && greet(socket).catch((error) => (error instanceof Disconnected ? undefined : Promise.reject(error)));
}

/** Starts this home's controller if none runs, and replaces one that is older than this command. */
export async function ensureController(): Promise<ControllerInfo> {
  const remote = remoteController();
  if (remote) return greet(await remote.connect());
  for (let attempt = 1; ; attempt++) {
    try {
      const info = await greet(await reachController());
      if (!isNewer(ownBuild(), info.build) || attempt >= ATTEMPTS) return info;
      await stopController(info.pid);
    } catch (error) {
      if (!(error instanceof Disconnected) || attempt >= ATTEMPTS) throw error;
    }
  }
}

let greeted: Promise<unknown> | undefined;
let reach = (): Promise<Socket> => remoteController()?.connect() ?? reachController();

async function call(method: string, path: string, body?: string | Readable): Promise<IncomingMessage> {
  greeted ??= ensureController();
  await greeted;
  return send(await reach(), method, path, body);
}

/** From now on a controller that is not running is waited for, since it may have been stopped on purpose. */
export function onlyWatch(): void {
  reach = async () => {
    for (let first = true; ; first = false) {
      const socket = await connectIfRunning();
      if (socket) return socket;
      if (first) tell('The controller is not running. This goes on when it is.');
      await sleep(100);
    }
  };
}

export async function get<T>(path: string): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await json(await call('GET', path));
    } catch (error) {
      if (!(error instanceof Disconnected) || attempt >= ATTEMPTS) throw error;
    }
  }
}

/** Never repeated, since the first may have been recorded. */
export async function post<T>(path: string, body: object): Promise<T> {
  return json(await call('POST', path, JSON.stringify(body)));
}

export async function put<T>(path: string, body: object): Promise<T> {
  return json(await call('PUT', path, JSON.stringify(body)));
}

export async function remove<T>(path: string): Promise<T> {
  return json(await call('DELETE', path));
}

export async function upload(path: string, content: Readable): Promise<void> {
  await json(await call('PUT', path, content));
}

/** Reads an answer that is a JSON value to a line. */
export async function* follow<T>(path: string): AsyncGenerator<T> {
  const response = (await call('GET', path)).setEncoding('utf8');
  let rest = '';
  try {
    for await (const text of response) {
      const lines = (rest + text).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) {
        const value = JSON.parse(line);
        if (value.kind === 'error') throw new BilletError(value.error.code, value.error.problems);
        yield value;
      }
    }
  } catch (error) {
    throw isBilletError(error) ? error : new Disconnected();
  }
}

/** The API's path to the named deployment, or to the only one. */
export async function deploymentPath(name: string | undefined): Promise<string> {
  if (name) return `/deployments/${encodeURIComponent(name)}`;
  const names = (await get<DeploymentSummary[]>('/deployments')).map((deployment) => deployment.name);
  if (names.length === 1) return deploymentPath(names[0]);
  if (names.length === 0) throw new BilletError('not-found', 'there is no deployment; "billet deploy FILE" makes one');
  throw new BilletError('invalid', `there are several deployments; pick one with -d: ${names.join(', ')}`);
}
