// One request and its answer, within a time limit. Not fetch, which cannot be given a cloud's own certificates.
import { request as plain } from 'node:http';
import { request as secure } from 'node:https';
import { text } from 'node:stream/consumers';
import { BilletError, errnoOf, messageOf } from '../../../model/errors.ts';
import { isRecord } from '../../../model/value.ts';
import { CALL_TIMEOUT } from '../../common/cloud/waiting.ts';

export interface Tls {
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
  rejectUnauthorized: boolean;
}

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  url: URL;
  headers?: Record<string, string>;
  body?: unknown;
}

export interface Answer {
  status: number;
  /** Nothing, unless it is a JSON object. */
  body?: Record<string, unknown>;
  /** From a login. */
  token?: string;
}

const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

function parsed(written: string): Answer['body'] {
  try {
    const body: unknown = JSON.parse(written);
    return isRecord(body) ? body : undefined;
  } catch {
    return undefined;
  }
}

/** Redirects are not followed, so that a token goes only where the catalog says. */
export async function send({ method, url, headers, body }: Call, tls: Tls, signal: AbortSignal): Promise<Answer> {
  signal.throwIfAborted();
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<Answer>((resolve, reject) => {
      const json = { accept: 'application/json', ...(body !== undefined && { 'content-type': 'application/json' }) };
      // A connection that the cloud has closed meanwhile would make a create's outcome unknown for no good reason.
      const agent = method === 'POST' ? false : undefined;
      const options = { method, headers: { ...json, 'user-agent': 'billet', ...headers }, signal, agent, ...tls };
      const outgoing = (url.protocol === 'https:' ? secure : plain)(url, options, (incoming) => {
        const token = incoming.headers['x-subject-token']?.toString();
        text(incoming).then((all) => resolve({ status: incoming.statusCode ?? 0, body: parsed(all), token }), reject);
      });
      timer = setTimeout(() => outgoing.destroy(new Error(`no answer in ${CALL_TIMEOUT / 1000}s`)), CALL_TIMEOUT);
      outgoing.on('error', reject).end(JSON.stringify(body));
    });
  } catch (error) {
    signal.throwIfAborted();
    const complaint = `cannot reach OpenStack at ${url.origin}: ${messageOf(error) || errnoOf(error)}`;
    if (!UNTRUSTED.test(errnoOf(error) ?? '')) throw new BilletError('unavailable', complaint);
    throw new BilletError('invalid', `${complaint}; name its authority's file in "cacert" or OS_CACERT`);
  } finally {
    clearTimeout(timer);
  }
}

/** Each service wraps its errors in a key of its own, such as `itemNotFound` or `NeutronError`. */
export function faultOf({ status, body = {} }: Answer): { message: string; type?: string } {
  const [wrapped] = Object.values(body);
  const { message, type } = isRecord(wrapped) ? wrapped : body;
  return {
    // A complaint may quote the request, with its user data.
    message:
      typeof message === 'string' ? asClause(message.replace(/[\w+/=-]{120,}/g, '...')) : `HTTP status ${status}`,
    type: typeof type === 'string' ? type : undefined,
  };
}

/** A cloud's words, fit to be a part of a sentence. */
export function asClause(message: string): string {
  return message
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/[ .]+$/, '')
    .slice(0, 500);
}

/** The cloud has turned the request away before acting on it. Older ones say 413 where newer ones say 429. */
export function isThrottled({ status, body }: Answer): boolean {
  return status === 429 || (status === 413 && isRecord(body?.overLimit) && 'retryAfter' in body.overLimit);
}
