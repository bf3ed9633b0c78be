// The command line's client for the controller's API.
import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isNewer } from '../../model/api/build.ts';
import type { ControllerInfo, DeployRequest } from '../../model/api/requests.ts';
import type { DeploymentSummary } from '../../model/api/status.ts';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError, type Failure, isBilletError } from '../../model/errors.ts';
import { CREDENTIALS_HEADER, type Credentials } from '../../model/machines/credentials.ts';
import { connectToDaemon } from '../../system/processes/daemon.ts';
import { tell } from '../output.ts';
import { ownBuild, ownControllerDirectory, reachController, stopController } from './controller-process.ts';
import { credentialsForRemote, credentialsToForward } from './credentials.ts';
import { remoteController, Unreachable } from './remote.ts';
import { type HttpRequest, overSocket, type Transport } from './transport.ts';

/** The connection ended before the response did. */
export class Disconnected extends BilletError {
  constructor() {
    super('unavailable', 'the controller went away before it answered; run the command again');
  }
}

const ATTEMPTS = 3;
const GREETING_TIMEOUT_MS = 20_000;
const POLL_INTERVAL_MS = 100;

/** `planned` is the location of the blueprint that the request plans or deploys. */
type ApiRequest = HttpRequest & { planned?: Location };

async function locationsOf(transport: Transport, deployment: string | undefined): Promise<Location[] | undefined> {
  const query = deployment === undefined ? '' : `?${new URLSearchParams({ deployment })}`;
  try {
    return await json(await send(transport, { method: 'GET', path: `/locations${query}` }));
  } catch (error) {
    // A viewer may not ask, and an older controller lacks the route.
    if (isBilletError(error) && ['forbidden', 'not-found'].includes(error.code)) return undefined;
    throw error;
  }
}

let forwarded: Promise<Credentials> | undefined;

/** Found once for all of a command's requests, since that searches the environment and several directories. */
function localCredentials(): Promise<Credentials> {
  forwarded ??= credentialsToForward(false);
  return forwarded;
}

/** Sends a request with this command's credentials. Any response but 200 is thrown as an error. */
async function send(transport: Transport, { planned, ...request }: ApiRequest): Promise<IncomingMessage> {
  const credentials = remoteController()
    ? await credentialsForRemote(request.path, planned, (deployment) => locationsOf(transport, deployment))
    : await localCredentials();
  const headers = { [CREDENTIALS_HEADER]: new URLSearchParams(credentials).toString() };
  const response = await transport({ ...request, path: `/v1${request.path}`, headers }).catch((error) => {
    // A file that cannot be read for an upload is no fault of the controller's.
    if (typeof request.body === 'object' && request.body.errored) throw request.body.errored;
    throw isBilletError(error) ? error : new Disconnected();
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

/** Asks a controller for its build and its pid. */
async function greet(transport: Transport): Promise<ControllerInfo> {
  const signal = AbortSignal.timeout(GREETING_TIMEOUT_MS);
  try {
    return await json(await send(transport, { method: 'GET', path: '/controller', signal }));
  } catch (error) {
    if (!signal.aborted) throw error;
    throw new BilletError('unavailable', 'the controller does not answer; "billet controller stop" ends it');
  }
}

/** Runs `use` if a controller is running, and returns undefined if not. Never starts a controller. */
async function ifRunning<T>(use: (transport: Transport) => Promise<T>): Promise<T | undefined> {
  const remote = remoteController();
  if (!remote) {
    const socket = await connectToDaemon(ownControllerDirectory());
    return socket && use(overSocket(socket));
  }
  try {
    return await use(remote.transport);
  } catch (error) {
    if (error instanceof Unreachable) return undefined;
    throw error;
  }
}

/** Describes the controller if it is running. Never starts a controller. */
export async function runningController(): Promise<ControllerInfo | undefined> {
  try {
    return await ifRunning(greet);
  } catch (error) {
    if (error instanceof Disconnected) return undefined;
    throw error;
  }
}

/** Starts this home's controller if none runs, and replaces one that is older than this command. */
export async function ensureController(): Promise<ControllerInfo> {
  const remote = remoteController();
  if (remote) return greet(remote.transport);
  for (let attempt = 1; ; attempt++) {
    try {
      const info = await greet(overSocket(await reachController()));
      if (!isNewer(ownBuild(), info.build) || attempt >= ATTEMPTS) return info;
      await stopController(info.pid);
    } catch (error) {
      if (!(error instanceof Disconnected) || attempt >= ATTEMPTS) throw error;
    }
  }
}

let greeted: Promise<unknown> | undefined;
let startsController = true;

async function call(
  method: string,
  path: string,
  body?: string | Readable,
  planned?: Location,
): Promise<IncomingMessage> {
  greeted ??= ensureController();
  await greeted;
  const request = { method, path, body, planned };
  if (startsController) return send(remoteController()?.transport ?? overSocket(await reachController()), request);

  for (let first = true; ; first = false) {
    const response = await ifRunning((transport) => send(transport, request));
    if (response) return response;
    if (first) tell('The controller is not running. This goes on when it is.');
    await sleep(POLL_INTERVAL_MS);
  }
}

/** Makes later requests wait for a controller and not start one, since it may have been stopped on purpose. */
export function onlyWatch(): void {
  startsController = false;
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

/** Unlike `get`, this is never retried, since the first request may have been recorded. */
export async function post<T>(path: string, body: object): Promise<T> {
  const { blueprint } = body as Partial<DeployRequest>;
  return json(await call('POST', path, JSON.stringify(body), blueprint?.location));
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

/** Reads a streamed response that has a JSON value on each line. */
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

/** The name that was given, or that of the only deployment. */
export async function chooseDeployment(name: string | undefined): Promise<string> {
  if (name) return name;
  const names = (await get<DeploymentSummary[]>('/deployments')).map((deployment) => deployment.name);
  const [first, second] = names;
  if (!first) throw new BilletError('not-found', 'there is no deployment; "billet deploy FILE" makes one');
  if (second) throw new BilletError('invalid', `there are several deployments; pick one with -d: ${names.join(', ')}`);
  return first;
}

/** The API's path to the named deployment, or to the only one. */
export async function deploymentPath(name: string | undefined): Promise<string> {
  return `/deployments/${encodeURIComponent(await chooseDeployment(name))}`;
}
