// How a request reaches the controller. The local transport is here, and the remote one is in remote.ts.
import { type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';

export interface HttpRequest {
  method: string;
  path: string;
  headers?: Record<string, string>;
  body?: string | Readable;
  signal?: AbortSignal;
}

/** Sends one request, and resolves when the response's headers arrive. */
export type Transport = (request: HttpRequest) => Promise<IncomingMessage>;

/** A transport for one request, over a connection to the local controller's unix socket. */
export function overSocket(socket: Socket): Transport {
  return ({ body, ...options }) =>
    new Promise((resolve, reject) => {
      const outgoing = request({ ...options, createConnection: () => socket }, resolve).on('error', reject);
      if (typeof body === 'object') body.on('error', reject).pipe(outgoing);
      else outgoing.end(body);
    });
}
