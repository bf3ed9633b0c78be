// One JSON request to an OpenStack service, and how to read the errors in its response.
import { text } from 'node:stream/consumers';
import { BilletError, errnoOf, messageOf } from '../../../model/errors.ts';
import { isRecord } from '../../../model/value.ts';
import { type HttpOptions, httpRequest } from '../../../system/http.ts';
import { CALL_TIMEOUT_MS } from '../../common/cloud/waiting.ts';

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  url: URL;
  headers?: Record<string, string>;
  body?: unknown;
}

export interface ApiResponse {
  status: number;
  /** Absent unless the body is a JSON object. */
  body?: Record<string, unknown>;
  /** The token that a login returns. */
  token?: string;
}

const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

function parsed(written: string): ApiResponse['body'] {
  try {
    const body: unknown = JSON.parse(written);
    return isRecord(body) ? body : undefined;
  } catch {
    return undefined;
  }
}

/** Sends one request. Redirects are not followed, so that a token goes only where the catalog says. */
export async function send(
  { method, url, headers, body }: Call,
  options: Required<Pick<HttpOptions, 'tls' | 'proxyVariables' | 'signal'>>,
): Promise<ApiResponse> {
  const { signal } = options;
  const json = { accept: 'application/json', ...(body !== undefined && { 'content-type': 'application/json' }) };
  try {
    const response = await httpRequest(url, {
      ...options,
      method,
      headers: { ...json, 'user-agent': 'billet', ...headers },
      body: JSON.stringify(body),
      // A POST gets a new connection. If the cloud had closed a kept one, the outcome of a create would be unknown.
      keepAlive: method !== 'POST',
      timeoutMs: CALL_TIMEOUT_MS,
    });
    const token = response.headers['x-subject-token']?.toString();
    return { status: response.statusCode ?? 0, body: parsed(await text(response)), token };
  } catch (error) {
    signal.throwIfAborted();
    const message = `cannot reach OpenStack at ${url.origin}: ${messageOf(error) || errnoOf(error)}`;
    if (!UNTRUSTED.test(errnoOf(error) ?? '')) throw new BilletError('unavailable', message);
    throw new BilletError('invalid', `${message}; name its authority's file in "cacert" or OS_CACERT`);
  }
}

/**
 * Reads the error in a response. Each service wraps it in a key of its own, such as `itemNotFound` or `NeutronError`.
 */
export function faultOf({ status, body = {} }: ApiResponse): { message: string; type?: string } {
  const [wrapped] = Object.values(body);
  const { message, type } = isRecord(wrapped) ? wrapped : body;
  return {
    // Long encoded runs are cut, since an error may quote the request, with its user data.
    message:
      typeof message === 'string' ? asClause(message.replace(/[\w+/=-]{120,}/g, '...')) : `HTTP status ${status}`,
    type: typeof type === 'string' ? type : undefined,
  };
}

/** Tidies a cloud's message so that it can be part of a sentence. */
export function asClause(message: string): string {
  return message
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/[ .]+$/, '')
    .slice(0, 500);
}

/**
 * Whether the cloud has turned the request away before acting on it. Older clouds answer 413 where newer ones answer
 * 429.
 */
export function isThrottled({ status, body }: ApiResponse): boolean {
  return status === 429 || (status === 413 && isRecord(body?.overLimit) && 'retryAfter' in body.overLimit);
}
