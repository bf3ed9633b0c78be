// Calls to Nova, Neutron and Glance: tokens, throttling, pages, and what an error says about the outcome.
import { createHash } from 'node:crypto';
import { BilletError, type ErrorCode } from '../../../model/errors.ts';
import { canonical } from '../../../model/value.ts';
import type { TlsOptions } from '../../../system/http.ts';
import { KeyedMutex } from '../../../system/mutex.ts';
import { retry } from '../../../system/retry.ts';
import { CALL_RETRIES } from '../../common/cloud/waiting.ts';
import type { CloudConfig } from './config.ts';
import { type ApiResponse, type Call, faultOf, isThrottled, send } from './http.ts';
import { loginCall, type Service, type Session, sessionFrom, tlsOf } from './keystone.ts';

/** A kind of object. `name` is its key in a request, and with an s, in a list. */
export interface Kind {
  service: Service;
  path: string;
  name: string;
  /** The kind's name in messages. */
  noun: string;
}

/** The first Nova microversion at which a server can be tagged as it is created. It came with Pike, in 2017. */
const MICROVERSION = 'compute 2.52';
const RELISTINGS = 3;

/** The logins, by a digest of the cloud's configuration. They outlive an Api, which serves one step. */
const sessions = new Map<string, Session>();
const loginLocks = new KeyedMutex();

/** Only a 4xx status says that nothing was done, and that asking again will not help. */
function codeOf(answer: ApiResponse): ErrorCode {
  const { status } = answer;
  if (status === 401) return 'invalid';
  const isFinal = status >= 400 && status < 500 && status !== 408 && !isThrottled(answer);
  return isFinal ? 'failed' : 'unavailable';
}

/** An error response of an OpenStack service. */
class ServiceError extends BilletError {
  /** Neutron's name for the error. */
  readonly type?: string;

  constructor(doing: string, answer: ApiResponse) {
    const { message, type } = faultOf(answer);
    super(codeOf(answer), `cannot ${doing}: ${message}`);
    this.type = type;
  }
}

/** Makes a handler for `catch` that ignores Neutron's errors of this type, and throws the rest. */
export function ignoring(type: string): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof ServiceError && error.type === type)) throw error;
  };
}

/**
 * Whether the service itself says that there is no such object. A gateway in front of it may answer 404 to everything.
 */
function isNotFound({ status, body }: ApiResponse): boolean {
  return status === 404 && Boolean(body?.itemNotFound ?? body?.NeutronError);
}

export class Api {
  readonly signal: AbortSignal;
  readonly #config: CloudConfig;
  readonly #tls: TlsOptions;
  readonly #key: string;

  constructor(config: CloudConfig, signal: AbortSignal) {
    this.signal = signal;
    this.#config = config;
    this.#tls = tlsOf(config);
    this.#key = createHash('sha256').update(canonical(config.values)).digest('hex');
  }

  /**
   * Returns the cached session. It logs in if there is none, if it is due for renewal, or if it is the `rejected` one.
   */
  session(rejected?: Session): Promise<Session> {
    return loginLocks.run(this.#key, async () => {
      for (const [key, session] of sessions)
        if (session === rejected || session.renewAt <= Date.now()) sessions.delete(key);
      const session = sessions.get(this.#key) ?? sessionFrom(await this.#send(loginCall(this.#config)), this.#config);
      sessions.set(this.#key, session);
      return session;
    });
  }

  async create<T>(kind: Kind, fields: object): Promise<T> {
    return objectIn(await this.#call('POST', kind, '', { [kind.name]: fields }), kind.name, `make a ${kind.noun}`);
  }

  /** Returns the object, or nothing if there is no such object. */
  async find<T>(kind: Kind, id: string): Promise<T | undefined> {
    const answer = await this.#call('GET', kind, `/${encodeURIComponent(id)}`);
    return isNotFound(answer) ? undefined : objectIn(answer, kind.name, `look at the ${kind.noun} ${id}`);
  }

  /**
   * Changes an object. It sends the object's revision, so that a request that arrives late cannot undo a newer change.
   */
  async update(
    kind: Kind,
    { id, revision_number }: { id: string; revision_number?: number },
    fields: object,
  ): Promise<void> {
    const headers = revision_number === undefined ? undefined : { 'if-match': `revision_number=${revision_number}` };
    const answer = await this.#call('PUT', kind, `/${encodeURIComponent(id)}`, { [kind.name]: fields }, headers);
    if (answer.status === 412) throw new BilletError('unavailable', `the ${kind.noun} ${id} was changed meanwhile`);
    objectIn(answer, kind.name, `change the ${kind.noun} ${id}`);
  }

  async delete(kind: Kind, id: string): Promise<void> {
    const answer = await this.#call('DELETE', kind, `/${encodeURIComponent(id)}`);
    if (answer.status >= 300 && !isNotFound(answer)) throw new ServiceError(`delete the ${kind.noun} ${id}`, answer);
  }

  /**
   * Fetches every page of a list. A service drops a filter that it does not know, so callers must check what comes
   * back.
   */
  async list<T>(kind: Kind, filters: Record<string, string> = {}): Promise<T[]> {
    const key = `${kind.name}s`;
    const path = kind.service === 'compute' && kind.name !== 'keypair' ? '/detail' : '';
    let items: T[] = [];
    let marker: string | null = null;
    for (let relistings = 0; ; ) {
      const query = new URLSearchParams({ ...filters, ...(marker && { marker }) });
      const answer = await this.#call('GET', kind, `${path}?${query}`);
      if (marker && [400, 404].includes(answer.status)) {
        // The last object of the page before has been deleted.
        if (++relistings > RELISTINGS) throw new BilletError('unavailable', `the list of ${kind.noun}s keeps changing`);
        [items, marker] = [[], null];
        continue;
      }
      items.push(...objectIn<T[]>(answer, key, `list the ${kind.noun}s`));
      const links = answer.body?.[`${key}_links`] as { rel: string; href: string }[] | undefined;
      const next = links?.find(({ rel }) => rel === 'next')?.href ?? answer.body?.next;
      // Only the link's marker is used. Behind a gateway, a link often names a host that only the gateway can reach.
      marker = typeof next === 'string' ? new URLSearchParams(next.split('?')[1]).get('marker') : null;
      if (!marker) return items;
    }
  }

  async #call(
    method: Call['method'],
    kind: Kind,
    rest: string,
    body?: object,
    more?: Call['headers'],
  ): Promise<ApiResponse> {
    const sendWith = ({ token, endpoints }: Session): Promise<ApiResponse> => {
      const version = kind.service === 'compute' && { 'openstack-api-version': MICROVERSION };
      const headers = { 'x-auth-token': token, ...version, ...more };
      return this.#send({ method, url: new URL(`${endpoints[kind.service]}${kind.path}${rest}`), headers, body });
    };
    const session = await this.session();
    const answer = await sendWith(session);
    return answer.status === 401 ? sendWith(await this.session(session)) : answer;
  }

  /** Sends a call, with retries. A POST is sent again only after throttling, which comes before any effect. */
  async #send(call: Call): Promise<ApiResponse> {
    const attempt = async (): Promise<ApiResponse> => {
      const answer = await send(call, {
        tls: this.#tls,
        proxyVariables: this.#config.variables,
        signal: this.signal,
      });
      const isBusy = call.method !== 'POST' && [502, 503, 504].includes(answer.status);
      if (isBusy || isThrottled(answer)) throw new ServiceError(`use OpenStack at ${call.url.origin}`, answer);
      return answer;
    };
    return retry(attempt, {
      ...CALL_RETRIES,
      shouldRetry: (error) => error instanceof ServiceError,
      signal: this.signal,
    });
  }
}

function objectIn<T>(answer: ApiResponse, key: string, doing: string): T {
  const object = answer.status < 300 && answer.body?.[key];
  if (!object) throw new ServiceError(doing, answer);
  return object as T;
}
