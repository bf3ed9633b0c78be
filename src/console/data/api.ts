import { signal } from '@preact/signals';
import { BilletError, type Failure } from '../../model/errors.ts';

/** Counts the responses with status 401. session.ts watches it, to sign the user out. */
export const unauthorizedCount = signal(0);

export function deploymentPath(name: string): string {
  return `/deployments/${encodeURIComponent(name)}`;
}

async function send(path: string, request: RequestInit = {}): Promise<Response> {
  const response = await fetch(`/v1${path}`, request).catch(() => {
    throw new BilletError('unavailable', 'cannot reach the controller; "billet controller status" says if it runs');
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== '/session') unauthorizedCount.value++;
  const { error }: Partial<Failure> = await response.json().catch(() => ({}));
  if (error) throw new BilletError(error.code, error.problems);
  throw new BilletError('unavailable', `cannot reach the controller: the response had the status ${response.status}`);
}

export async function get<T>(path: string): Promise<T> {
  return (await send(path)).json();
}

export async function post<T>(path: string, body: object = {}): Promise<T> {
  const headers = { 'content-type': 'application/json' };
  return (await send(path, { method: 'POST', headers, body: JSON.stringify(body) })).json();
}

export async function remove(path: string): Promise<void> {
  await send(path, { method: 'DELETE' });
}

/** Passes a response's lines to `receive` as they arrive, and resolves at its end. */
export async function readLines(path: string, request: RequestInit, receive: (lines: string[]) => void): Promise<void> {
  const { body } = await send(path, request);
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
    const lines = (rest + piece.value).split('\n');
    rest = lines.pop() ?? '';
    receive(lines);
  }
}

/** Reads a response that has a JSON value on each line. */
export function readValues<T>(path: string, signal: AbortSignal, receive: (value: T) => void): Promise<void> {
  return readLines(path, { signal }, (lines) => {
    for (const line of lines) {
      const value = JSON.parse(line);
      if (value.kind === 'error') throw new BilletError(value.error.code, value.error.problems);
      receive(value);
    }
  });
}
