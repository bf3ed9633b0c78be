// Calls to AWS: how long each may take, which are repeated, and what each kind of failure means.

import { EC2 } from '@aws-sdk/client-ec2';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { BilletError, type ErrorCode, messageOf } from '../../../model/errors.ts';
import type { Credentials } from '../../../model/machines/credentials.ts';
import { retry } from '../../../system/retry.ts';
import { CALL_RETRIES, CALL_TIMEOUT_MS } from '../../common/cloud/waiting.ts';
import { findKeys, findRegion, type Keys } from './credentials.ts';
import { transportFor } from './transport.ts';

// The SDK is bundled at a version that runs on Node 20, so its notice about later ones is not for billet's users.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

type Call<T> = (ec2: EC2, options: { abortSignal: AbortSignal }) => Promise<T>;

const THROTTLED = /^(RequestLimitExceeded|Throttling(Exception)?)$/;
const BAD_CREDENTIALS =
  /^(AuthFailure|InvalidClientTokenId|SignatureDoesNotMatch|ExpiredToken(Exception)?|RequestExpired|OptInRequired|Blocked)$/;
/** These codes are rejections, although they come with the status of a server's error. */
const NO_CAPACITY = /^Insufficient\w*Capacity/;
const CACHE_TTL_MS = 3_600_000;

const known = new Map<string, Promise<unknown>>();

export class AwsError extends BilletError {
  /** AWS's own error code. It is empty if AWS did not answer. */
  readonly aws: string;

  constructor(code: ErrorCode, message: string, aws: string) {
    super(code, message);
    this.aws = aws;
  }
}

/** Makes a handler for `catch` that ignores the errors with these codes, and throws the rest. */
export function ignoring(codes: RegExp): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof AwsError && codes.test(error.aws))) throw error;
  };
}

export class Api {
  readonly region: string;
  readonly #variables: Credentials;
  readonly #keys: Keys;
  readonly #ec2: EC2;

  private constructor(region: string, variables: Credentials, keys: Keys) {
    this.region = region;
    this.#variables = variables;
    this.#keys = keys;
    this.#ec2 = new EC2(this.#settings('EC2'));
  }

  static async open(given: string | undefined, variables: Credentials): Promise<Api> {
    const region = given ?? (await findRegion(variables));
    for (const [name, url] of Object.entries(variables)) {
      if (/^AWS_ENDPOINT_URL(_EC2|_STS)?$/.test(name) && !(/^https?:/.test(url) && URL.canParse(url)))
        throw new BilletError('invalid', `cannot use EC2: ${name} is not an http or https URL`);
    }
    return new Api(region, variables, await findKeys(variables, region));
  }

  async account(signal: AbortSignal): Promise<string> {
    const { Account } = await this.cached('account', signal, (detached) => {
      const sts = new STSClient(this.#settings('STS'));
      return this.idempotent(
        "find AWS's account",
        (_, options) => sts.send(new GetCallerIdentityCommand(), options),
        detached,
      );
    });
    return `the AWS account ${Account} (${this.region})`;
  }

  /**
   * Makes a call that does no harm if it arrives twice, and retries it after a transient failure. `doing` follows
   * "cannot" in an error.
   */
  idempotent<T>(doing: string, call: Call<T>, signal: AbortSignal): Promise<T> {
    const isTransient = (error: unknown): boolean => error instanceof AwsError && error.code === 'unavailable';
    return retry(() => this.#send(doing, call, signal), { ...CALL_RETRIES, shouldRetry: isTransient, signal });
  }

  /**
   * Makes a call that creates something. It is retried only if it surely had no effect: it was throttled, or names
   * something too new to be known everywhere.
   */
  create<T>(doing: string, call: Call<T>, signal: AbortSignal): Promise<T> {
    const hadNoEffect = (error: unknown): boolean =>
      error instanceof AwsError && (THROTTLED.test(error.aws) || /^Invalid(Group|KeyPair)\.NotFound$/.test(error.aws));
    return retry(() => this.#send(doing, call, signal), { ...CALL_RETRIES, shouldRetry: hadNoEffect, signal });
  }

  /** Fetches every page of a listing. A page may be empty although more follow. */
  async pages<Page extends { NextToken?: string }>(
    doing: string,
    call: (NextToken: string | undefined) => Call<Page>,
    signal: AbortSignal,
  ): Promise<Page[]> {
    const pages: Page[] = [];
    do pages.push(await this.idempotent(doing, call(pages.at(-1)?.NextToken), signal));
    while (pages.at(-1)?.NextToken);
    return pages;
  }

  /**
   * Fetches a value once for all the machines that want it, and caches it. One machine's abort does not end the fetch.
   */
  cached<T>(name: string, signal: AbortSignal, fetch: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const key = JSON.stringify([name, this.region, this.#variables, this.#keys.accessKeyId]);
    const result = (known.get(key) as Promise<T> | undefined) ?? fetch(new AbortController().signal);
    if (!known.has(key)) {
      known.set(key, result);
      const forget = (): boolean => known.delete(key);
      result.then(() => setTimeout(forget, CACHE_TTL_MS).unref(), forget);
    }
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(signal.reason);
      signal.throwIfAborted();
      signal.addEventListener('abort', abort);
      result.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    });
  }

  /** Configures an SDK client. The SDK's own retries are off, since they would hide a request that went unanswered. */
  #settings(service: 'EC2' | 'STS'): object {
    const transport = transportFor(service, this.region, this.#variables);
    return { ...transport, region: this.region, credentials: { ...this.#keys }, maxAttempts: 1 };
  }

  async #send<T>(doing: string, call: Call<T>, signal: AbortSignal): Promise<T> {
    signal.throwIfAborted();
    const limit = new AbortController();
    const abort = (): void => limit.abort();
    const timer = setTimeout(abort, CALL_TIMEOUT_MS);
    signal.addEventListener('abort', abort);
    try {
      return await call(this.#ec2, { abortSignal: limit.signal });
    } catch (error) {
      signal.throwIfAborted();
      if (!limit.signal.aborted) throw this.#explain(doing, error);
      throw new BilletError('unavailable', `cannot ${doing}: AWS did not answer within ${CALL_TIMEOUT_MS / 1000}s`);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }

  #explain(doing: string, error: unknown): AwsError {
    const { name, $fault, $metadata } = error as Error & { $fault?: string; $metadata?: { httpStatusCode?: number } };
    const status = $metadata?.httpStatusCode;
    // The keys are masked, since AWS quotes the request when it rejects a signature.
    const said = [this.#keys.accessKeyId, this.#keys.secretAccessKey, this.#keys.sessionToken].reduce(
      (text: string, secret) => (secret ? text.replaceAll(secret, '***') : text),
      messageOf(error).replace(/\.?\s*(\n| Encoded authorization failure message|$).*/s, ''),
    );
    if (!$fault || !status || name === 'Unknown') {
      const why = status ? `HTTP status ${status}` : said || name;
      return new AwsError('unavailable', `cannot ${doing}: no answer from AWS (${why})`, '');
    }
    const message = `cannot ${doing}: ${said} (${name})`;
    if (BAD_CREDENTIALS.test(name))
      return new AwsError('invalid', `${message}; run the command again with working credentials`, name);
    const isTransient = THROTTLED.test(name) || (status >= 500 && !NO_CAPACITY.test(name));
    return new AwsError(isTransient ? 'unavailable' : 'failed', message, name);
  }
}
