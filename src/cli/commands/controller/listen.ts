// The flags of `controller start` that turn the API on TCP on or off.

import { readFileSync } from 'node:fs';
import { Option } from 'commander';
import type { ControllerInfo } from '../../../model/api/requests.ts';
import { MAX_PORT } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import { put, remove } from '../../client/client.ts';

export interface ListenFlags {
  listen?: string;
  tlsCert?: string;
  tlsKey?: string;
}

export const listenFlags = (): Option[] => [
  new Option('--listen <[host:]port>', 'serve the API on TCP from now on, on loopback by default; or "off"'),
  new Option('--tls-cert <file>', 'the certificate chain, in PEM form; any address but loopback needs it'),
  new Option('--tls-key <file>', "the certificate's key, in PEM form"),
];

/**
 * Applies the flags, or returns undefined if they ask for no change. The TLS files are read here, and the controller
 * stores their text.
 */
export async function applyListenFlags({ listen, tlsCert, tlsKey }: ListenFlags): Promise<ControllerInfo | undefined> {
  if (!tlsCert !== !tlsKey || (tlsCert && !listen))
    throw new BilletError('invalid', '--listen, --tls-cert and --tls-key go together; give all three');
  if (listen === undefined) return undefined;
  if (listen === 'off') return remove('/controller/listener');
  const [, ipv6, host = ipv6 ?? '127.0.0.1', port] =
    /^(?:(?:\[([\da-f:]+)\]|([\w.-]+)):)?(\d{1,5})$/i.exec(listen) ?? [];
  if (!port || Number(port) > MAX_PORT)
    throw new BilletError('invalid', `cannot listen on "${listen}": write PORT, HOST:PORT or off`);
  const tls =
    tlsCert && tlsKey ? { cert: readFileSync(tlsCert, 'utf8'), key: readFileSync(tlsKey, 'utf8') } : undefined;
  return put('/controller/listener', { host, port: Number(port), tls });
}
