// A scripted cloud, for what the lab's OpenStack cannot be made to do or to be.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { connectOpenStack } from '../../../src/providers/openstack/openstack.ts';

export const { signal } = new AbortController();

export function tokenAnswer(url, { life = 3_600_000, paths = {}, regions = ['one'] } = {}) {
  const catalog = Object.entries({ compute: '/v2.1', network: '', image: '', ...paths }).map(([type, path]) => ({
    type,
    endpoints: regions.map((region_id) => ({ interface: 'public', region_id, url: `${url}${path}` })),
  }));
  // Its clock is far from ours.
  const times = { issued_at: new Date(0).toISOString(), expires_at: new Date(life).toISOString() };
  return [201, { token: { ...times, project: { id: 'ours' }, catalog } }];
}

/**
 * `routes` maps "GET /path" to `[status, body]`, or to a function of `{ query, body }` that gives one. Any other list
 * is empty, and any other DELETE succeeds. `calls` has every request.
 */
export async function scriptedCloud(routes = {}) {
  const calls = [];
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, url);
    const at = `${request.method} ${pathname}`;
    const call = { at, query: Object.fromEntries(searchParams), body: JSON.parse((await text(request)) || 'null') };
    calls.push(call);
    const empty = { servers: [], keypairs: [], ports: [], floatingips: [], security_groups: [] };
    const route = routes[at] ?? (at === 'POST /v3/auth/tokens' ? tokenAnswer(url) : [200, empty]);
    const [status, body] = typeof route === 'function' ? route(call) : route;
    response.writeHead(status, { 'x-subject-token': 'token' });
    response.end(typeof body === 'string' ? body : JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  // A user of its own, since a port may come round again and tokens are kept.
  const variables = { OS_AUTH_URL: url, OS_USERNAME: randomBytes(6).toString('hex'), OS_PASSWORD: 'dummy' };
  return {
    url,
    routes,
    calls,
    variables,
    sent: (at) => calls.filter((call) => call.at.startsWith(at)),
    open: (location = {}, credentials = variables) => connectOpenStack({ type: 'openstack', ...location }, credentials),
  };
}

/** A machine's request, with the token `t` of the store `s`. */
export function requestWith(checkpoint = {}, fields = {}) {
  const saveCheckpoint = async (more) => void Object.assign(checkpoint, more);
  const record = { account: '', sharedToken: 'f', checkpoint, saveCheckpoint };
  const launch = { publicKey: 'key', userData: 'x'.repeat(200), sshFrom: [] };
  return { token: 't', store: 's', deployment: 'app', machine: '0', constraints: '', record, ...launch, ...fields };
}
