// The API on TCP. It is off until a user turns it on, and then stays on across restarts.

import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import type { Env } from '../../controller/controller.ts';
import { isLoopback, type ListenSettings } from '../../model/api/access.ts';
import { BilletError, errnoOf, messageOf } from '../../model/errors.ts';
import { StateFile } from '../../system/files/files.ts';
import { Mutex } from '../../system/mutex.ts';
import { type Authenticator, tcpAuthenticator } from './auth.ts';

const MAX_CONNECTIONS = 1000;
/** A request's headers have a time limit. Its body has none, since an upload may take long. */
const TIMEOUTS = { requestTimeout: 0, headersTimeout: 20_000 };

const CAUSES: Record<string, string> = {
  EADDRINUSE: 'another program has that port',
  EACCES: 'only root may use that port',
  EADDRNOTAVAIL: 'this host has no such address',
  ERR_OSSL_X509_KEY_VALUES_MISMATCH: 'the key does not belong to the certificate',
  ERR_OSSL_PEM_NO_START_LINE: 'the certificate is not in PEM form',
  ERR_OSSL_UNSUPPORTED: 'the key is not in PEM form',
};

/**
 * The listener's URL. Its host is the listening address, or the certificate's first name if that address is not
 * certified.
 */
function urlOf({ host, port, tls }: ListenSettings): string {
  const certificate = tls && new X509Certificate(tls.cert);
  const certified = /(?:DNS|IP Address):([^,*]+)(?:,|$)/.exec(certificate?.subjectAltName ?? '')?.[1];
  const name = certificate && !covers(certificate, host) ? (certified ?? host) : host;
  return `${tls ? 'https' : 'http'}://${isIP(name) === 6 ? `[${name}]` : name}:${port}`;
}

function covers(certificate: X509Certificate, host: string): boolean {
  const bare = host.replace(/^\[(.*)\]$/, '$1');
  return Boolean(bare && (isIP(bare) ? certificate.checkIP(bare) : certificate.checkHost(bare)));
}

export class Listener {
  readonly #file: StateFile<ListenSettings>;
  readonly #env: Env;
  readonly #serve: (authenticator: Authenticator) => RequestListener;
  #open: { server: Server; settings: ListenSettings } | undefined;
  readonly #changes = new Mutex();

  constructor(path: string, env: Env, serve: (authenticator: Authenticator) => RequestListener) {
    this.#file = new StateFile(path, 1);
    this.#env = env;
    this.#serve = serve;
  }

  get url(): string | undefined {
    return this.#open && urlOf(this.#open.settings);
  }

  /** Listens with the stored settings. A failure is only logged, since a taken port must not stop the controller. */
  resume(): Promise<void> {
    return this.#changes
      .run(async () => {
        const settings = this.#file.read();
        if (settings) await this.#listen(settings);
      })
      .catch((error) => this.#env.log.error({ err: error }, 'cannot listen on TCP'));
  }

  /** Replaces the settings, or turns TCP off if there are none. If the new settings fail, the old ones stay. */
  set(settings: ListenSettings | undefined): Promise<void> {
    return this.#changes.run(() => this.#replace(settings));
  }

  /** Makes sure that TCP is on, for the console. Stored settings are never replaced. */
  ensure(): Promise<void> {
    return this.#changes.run(async () => {
      if (this.#open) return;
      const loopback = { host: '127.0.0.1', port: 0 };
      const stored = this.#file.read();
      await (stored ? this.#listen(stored).catch(() => this.#listen(loopback)) : this.#replace(loopback));
    });
  }

  async #replace(settings: ListenSettings | undefined): Promise<void> {
    if (settings && !settings.tls && !isLoopback(settings.host)) {
      const why = 'tokens would cross the network in the clear; add --tls-cert and --tls-key';
      throw new BilletError('invalid', `cannot listen on ${settings.host}: ${why}`);
    }
    const before = this.#open;
    before?.server.close().closeAllConnections();
    this.#open = undefined;
    if (!settings) return rmSync(this.#file.path, { force: true });
    try {
      this.#file.write(await this.#listen(settings));
    } catch (error) {
      if (before && !this.#open) await this.#listen(before.settings);
      throw error;
    }
  }

  /** Starts listening, and returns the settings with the port that was bound. */
  async #listen({ host, port, tls }: ListenSettings): Promise<ListenSettings> {
    try {
      const certificate = tls && new X509Certificate(tls.cert);
      const handle = this.#serve(
        tcpAuthenticator(this.#env, certificate ? (name) => covers(certificate, name) : isLoopback),
      );
      const server = tls
        ? (await import('node:https')).createServer({ ...tls, ...TIMEOUTS }, handle)
        : createServer(TIMEOUTS, handle);
      server.maxConnections = MAX_CONNECTIONS;
      await once(server.listen(port, host), 'listening');
      this.#open = { server, settings: { host, port: (server.address() as AddressInfo).port, tls } };
      return this.#open.settings;
    } catch (error) {
      const why = CAUSES[errnoOf(error) ?? ''] ?? messageOf(error);
      throw new BilletError('invalid', `cannot listen on ${host}:${port}: ${why}`);
    }
  }
}
