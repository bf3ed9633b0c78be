// Where the requests to an AWS service go, and whether they go through a proxy.
import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { BilletError, messageOf } from '../../../model/errors.ts';
import type { Credentials } from '../../../model/machines/credentials.ts';
import { proxyFor } from '../../../system/proxy.ts';

interface Agents {
  httpAgent: HttpAgent;
  httpsAgent: HttpAgent;
}

/** Shared by all clients, since a client lasts for only one step. */
const DIRECT: Agents = {
  httpAgent: new HttpAgent({ keepAlive: true }),
  httpsAgent: new HttpsAgent({ keepAlive: true }),
};

function agentsFor(url: URL, variables: Credentials): Agents {
  try {
    const proxy = proxyFor(url, variables);
    return proxy ? { httpAgent: new HttpProxyAgent(proxy), httpsAgent: new HttpsProxyAgent(proxy) } : DIRECT;
  } catch (error) {
    throw new BilletError('invalid', `cannot use EC2: ${messageOf(error)}`);
  }
}

/** The part of an SDK client's configuration that says how to reach the service. */
export function transportFor(
  service: 'EC2' | 'STS',
  region: string,
  variables: Credentials,
): { endpoint?: string; requestHandler: Agents } {
  const endpoint = variables[`AWS_ENDPOINT_URL_${service}`] ?? variables.AWS_ENDPOINT_URL;
  // The SDK works out the default endpoint itself. This URL serves only to match no_proxy.
  const url = new URL(endpoint ?? `https://${service}.${region}.amazonaws.com`);
  return { endpoint, requestHandler: agentsFor(url, variables) };
}
